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
    for name in ("api", "worker"):
        assert services[name]["stop_grace_period"] == "30s"
    assert Settings().drain_seconds < 30
    for name in ("postgres", "redis", "api", "worker"):
        assert services[name]["restart"] == "unless-stopped"
    assert "/var/lib/postgresql/data" in str(services["postgres"]["volumes"])
    assert int(services["postgres"]["image"].split(":")[1].split("-")[0]) < 18  # later ones keep data elsewhere
    assert int(services["postgres"]["shm_size"]) > 64 * 2**20  # what a parallel VACUUM takes
    users = [line.split()[1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("USER")]
    assert users[-1] not in ("root", "0")


def test_its_commands_environment_and_health_checks_work(services, postgres, launcher):
    rehearse(services, postgres, launcher)
