"""What those who respond pass on, where they are sources too."""
