"""docker-compose.yml without a Docker engine: validated, then its commands run against local servers."""

import pytest

from reachcurve.settings import Settings
from tests.support.compose import ROOT, read_services, rehearse


@pytest.fixture(scope="module")
def services():
    return read_services()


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
    assert services["worker"]["stop_grace_period"] == f"1m{Settings().drain_seconds}s"
    for name in ("postgres", "redis", "api", "worker"):
        assert services[name]["restart"] == "unless-stopped"
    assert "/var/lib/postgresql/data" in str(services["postgres"]["volumes"])
    assert int(services["postgres"]["image"].split(":")[1].split("-")[0]) < 18  # later ones keep data elsewhere
    assert int(services["postgres"]["shm_size"]) > 64 * 2**20  # what a parallel VACUUM takes
    users = [line.split()[1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("USER")]
    assert users[-1] not in ("root", "0")


def test_its_commands_environment_and_health_checks_work(services, postgres, launcher):
    rehearse(services, postgres, launcher)


def test_every_setting_is_passed_on_and_there_is_time_to_drain(monkeypatch):
    fixed = {"database_url", "broker_url", "open_without_keys", "data_dir"}
    names = [f"REACHCURVE_{name.upper()}" for name in Settings.model_fields.keys() - fixed]
    for name in names:
        monkeypatch.setenv(name, "125")
    for service in (read_services()[name] for name in ("api", "worker")):
        assert [name for name in names if service["environment"].get(name) != "125"] == []
        assert service["stop_grace_period"] in ("3m5s", "1m125s")
