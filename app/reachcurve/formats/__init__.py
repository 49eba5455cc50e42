"""Files to cascades."""
