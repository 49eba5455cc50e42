"""A release, as a baseline: its code comes from the git history, or from REACHCURVE_RELEASE."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
FIRST_RELEASE, LAST_RELEASE = "e434c18", "47b3f2a"


def checkout_release(folder: Path, commit: str = FIRST_RELEASE) -> Path:
    if given := os.environ.get("REACHCURVE_RELEASE"):
        return Path(given)
    archive = subprocess.run(
        ["git", "archive", commit, "app", "migrations", "worker"], cwd=ROOT, capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    return folder


def run_in(checkout: Path, script: str, *arguments: object) -> Any:
    """The JSON that a script prints, when it imports `reachcurve` from that checkout."""
    environment = {**os.environ, "PYTHONPATH": str(checkout / "app"), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
