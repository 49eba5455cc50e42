"""The Celery worker, started by `reachcurve worker`."""
