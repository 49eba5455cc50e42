"""Faults against real processes on loopback, during uploads and training, judged through the HTTP API alone."""
