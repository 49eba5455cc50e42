"""docker-compose.yml without a Docker engine: validated, then its commands run against local servers."""

import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from reachcurve.settings import Settings
from tests.support.api import TINY_JOB, shop_cascades
from tests.support.servers import Redis, eventually, free_port, program

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def services():
    compose = ["docker", "compose"]
    if not shutil.which("docker") or subprocess.run([*compose, "version"], capture_output=True).returncode:
        compose = [program("docker-compose", "Docker Compose, or `micromamba install -c conda-forge docker-compose`")]
    shown = subprocess.run([*compose, "config"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return yaml.safe_load(shown.replace("$$", "$"))["services"]


def test_the_services_start_in_order_keep_their_data_and_publish_only_the_api(services):
    def waits_for(name):
        return {other: rule["condition"] for other, rule in services[name]["depends_on"].items()}

    assert waits_for("migrate") == {"postgres": "service_healthy"}
    assert waits_for("api") == waits_for("worker")
    assert waits_for("api") == {"migrate": "service_completed_successfully", "redis": "service_healthy"}
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all("127.0.0.1" in str(port) for port in services["api"]["ports"])
    given = services["api"]["environment"]
    assert (given["REACHCURVE_OPEN_WITHOUT_KEYS"], given["REACHCURVE_API_KEYS"]) == ("true", "")
    for name in ("api", "worker"):
        assert services[name]["stop_grace_period"] == "30s"
    assert Settings().drain_seconds < 30
    for name in ("postgres", "redis", "api", "worker"):
        assert services[name]["restart"] == "unless-stopped"
    assert "/var/lib/postgresql/data" in str(services["postgres"]["volumes"])
    assert int(services["postgres"]["image"].split(":")[1].split("-")[0]) < 18  # later ones keep data elsewhere
    users = [line.split()[1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("USER")]
    assert users[-1] not in ("root", "0")


def test_its_commands_environment_and_health_checks_work(services, postgres, launcher, tmp_path):
    owner = services["postgres"]["environment"]
    postgres.execute("CREATE ROLE {} LOGIN", owner["POSTGRES_USER"])
    postgres.execute("CREATE DATABASE {} OWNER {}", owner["POSTGRES_DB"], owner["POSTGRES_USER"])
    redis_program, *redis_options = services["redis"]["command"]
    assert redis_program == "redis-server"

    with closing(Redis(tmp_path, redis_options)) as redis:
        here = {
            "8000": str(free_port()),
            "0.0.0.0": "127.0.0.1",
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
        }

        def local(text):
            return re.sub("|".join(map(re.escape, here)), lambda match: here[match[0]], text)

        def start(name, command):
            launcher.environment = {key: local(value) for key, value in services[name]["environment"].items()}
            return launcher.start(*map(local, command))

        def healthy(name):
            kind, *command = services[name]["healthcheck"]["test"]
            return start(name, ["sh", "-c", *command] if kind == "CMD-SHELL" else command).popen.wait() == 0

        ready, *options = services["postgres"]["healthcheck"]["test"][1:]
        assert launcher.run(postgres.bin / ready, *options, "-p", str(postgres.port))[0] == 0
        ping, *options = services["redis"]["healthcheck"]["test"][1:]
        assert launcher.run(ping, "-p", str(redis.port), *options) == (0, "PONG\n")
        assert services["api"]["environment"]["PGPASSWORD"] == owner["POSTGRES_PASSWORD"]

        assert start("migrate", services["migrate"]["command"]).popen.wait() == 0
        assert not healthy("api")
        assert not healthy("worker")
        start("worker", services["worker"]["command"]).wait_for("worker ready")
        api = launcher.connect(start("api", services["api"]["command"]))
        eventually(lambda: healthy("api") and healthy("worker"))
        api.upload(shop_cascades(20))
        api.train(**TINY_JOB)
        assert api.influence(["podcast"], 48)["influence"][0] > 0
