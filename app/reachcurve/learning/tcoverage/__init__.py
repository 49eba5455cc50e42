"""TCoverageLearner (Du, Liang, Balcan and Song, NIPS 2014)."""
