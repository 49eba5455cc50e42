"""The law of one campaign's outcome, fitted on held-out cascades."""
