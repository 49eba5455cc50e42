"""Use cases and their transactions. The API, the Celery worker and the local runner all come through here."""
