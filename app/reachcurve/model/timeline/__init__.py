"""What a model of periods that follow one another knows beyond its curves: the calendar, the levels, the noise."""
