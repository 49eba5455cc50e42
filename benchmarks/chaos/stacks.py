"""The two ways to run the service, with a hand on every process."""

from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.processes import Launcher, Process
from tests.support.receiver import Receiver
from tests.support.servers import Postgres, Redis, eventually


class Embedded:
    def __init__(self, folder: Path, lease_seconds: float) -> None:
        self.lease_seconds = lease_seconds
        self.launcher = Launcher(folder)
        self.workers: list[Process] = []
        self._cleanup = ExitStack()
        self.receiver = self._cleanup.enter_context(closing(Receiver()))
        self.launcher.environment = {"REACHCURVE_LEASE_SECONDS": str(lease_seconds), **self.receiver.environment}

    def start(self) -> None:
        self.start_api()

    def start_api(self) -> None:
        self.server, self.api = self.launcher.serve()

    def runner_of(self, job: dict) -> tuple[Process, int]:
        """The process that logged the job's current attempt, and the id of its child that runs it."""

        def find() -> tuple[Process, int] | None:
            for process in self.workers or [self.server]:
                for line in process.logged("job started"):
                    if (line["job_id"], line["attempt"]) == (job["id"], job["attempts"]):
                        return process, line["pid"]
            return None

        return eventually(find)

    def close(self) -> None:
        with self._cleanup:
            self.launcher.close(show_output=False)


class FullStack(Embedded):
    def __init__(self, folder: Path, lease_seconds: float, n_workers: int = 2) -> None:
        super().__init__(folder, lease_seconds)
        self._n_workers = n_workers

    def start(self) -> None:
        self.postgres = self._cleanup.enter_context(closing(Postgres()))
        self.redis = self._cleanup.enter_context(closing(Redis(self.launcher.folder)))
        self.launcher.environment |= {
            "REACHCURVE_DATABASE_URL": self.postgres.new_database(),
            "REACHCURVE_BROKER_URL": self.redis.url,
        }
        code, output = self.launcher.run("reachcurve", "migrate")
        assert code == 0, output
        self.workers = [self.launcher.start("reachcurve", "worker") for _ in range(self._n_workers)]
        self.start_api()
        for worker in self.workers:
            worker.wait_for("worker ready")

    def replace(self, worker: Process) -> None:
        self.workers[self.workers.index(worker)] = self.launcher.worker()
