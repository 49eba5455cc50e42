"""The one hierarchical regression, from which every candidate and every interval starts."""
