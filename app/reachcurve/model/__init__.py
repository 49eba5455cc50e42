"""A trained model as it is served: curves, intervals, warnings, its report and its file. Nothing here fits."""
