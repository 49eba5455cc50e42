"""How forecasts turned out: history replayed cut by cut, and a trained model against the cascades that came since."""
