"""Who overlaps whom, from the people that each source reached."""
