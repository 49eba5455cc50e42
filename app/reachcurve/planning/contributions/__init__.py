"""What the sources brought in the past."""
