"""Each source alone: its reach and timing with their posterior, the dispersion, and the audience's size."""
