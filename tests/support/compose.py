"""docker-compose.yml without a Docker engine: its commands, environment and health checks against local servers."""

import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import yaml

from tests.support.api import TINY_JOB, ok, shop_cascades
from tests.support.servers import Redis, eventually, free_port, program

ROOT = Path(__file__).parents[2]


def read_services():
    """As Compose's own client reads them, which needs no engine."""
    compose = ["docker", "compose"]
    if not shutil.which("docker") or subprocess.run([*compose, "version"], capture_output=True).returncode:
        compose = [program("docker-compose", "Docker Compose, or `micromamba install -c conda-forge docker-compose`")]
    shown = subprocess.run([*compose, "config"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return yaml.safe_load(shown.replace("$$", "$"))["services"]


def upload_train_and_ask(api):
    api.upload(shop_cascades(20))
    api.train(**TINY_JOB)
    assert api.influence(["podcast"], 48)["influence"][0] > 0
    assert ok(api.get("/seeds?k=2"))["seeds"]
    assert api.get("/static/main.js").status_code == 200


def rehearse(services, postgres, launcher, inside=lambda environment: ()):
    """`inside` gives the words before a command that run it somewhere else, with that environment."""
    owner = services["postgres"]["environment"]
    postgres.execute("CREATE ROLE {} LOGIN", owner["POSTGRES_USER"])
    postgres.execute("CREATE DATABASE {} OWNER {}", owner["POSTGRES_DB"], owner["POSTGRES_USER"])
    redis_program, *redis_options = services["redis"]["command"]
    assert redis_program == "redis-server"

    with closing(Redis(launcher.folder, redis_options)) as redis:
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
            return launcher.start(*inside(launcher.environment), *map(local, command))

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
        upload_train_and_ask(api)
