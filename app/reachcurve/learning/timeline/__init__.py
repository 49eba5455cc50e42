"""The model's fit on periods that follow one another, where a curve runs on past its window."""
