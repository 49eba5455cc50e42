"""Cross-validation of the candidates, and their stacking."""
