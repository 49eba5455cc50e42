"""Two ways to wake a job runner. A wake-up holds no state, so losing or repeating one is harmless."""

from typing import Protocol


class Queue(Protocol):
    def wake(self, job_id: str) -> None:
        """Ask for the job to be run soon. Returns at once and never fails."""

    def close(self) -> None: ...


class NoQueue:
    """Wakes no one: the next sweep finds the job."""

    def wake(self, job_id: str) -> None:
        pass

    def close(self) -> None:
        pass
