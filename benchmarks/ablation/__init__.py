"""What each heuristic, correction and candidate of the learner is worth."""
