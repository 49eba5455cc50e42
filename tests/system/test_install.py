"""Installed into an empty environment, away from the checkout, the product migrates, serves and trains."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.api import shop_cascades
from tests.support.processes import BIN
from tests.support.servers import program

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def copy_what_the_image_gets(target):
    target.mkdir()
    allowed = (ROOT / ".dockerignore").read_text().split()
    for words in map(str.split, (ROOT / "Dockerfile").read_text().splitlines()):
        if words[:1] == ["COPY"] and not words[1].startswith("--from"):
            for name in words[1:-1]:
                assert f"!{name}" in allowed
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, target / name)


def installed_files(package, target):
    run(BIN / "uv", "pip", "install", "--no-deps", "--python", sys.executable, "--target", target, package, cwd=ROOT)
    files = (path for path in target.glob("reachcurve*/**/*.*") if "dist-info" not in str(path))
    return {path.relative_to(target): path.read_bytes() for path in files}


def test_an_installed_copy_works_and_is_the_same_from_git(launcher, tmp_path):
    source, uv = tmp_path / "source", BIN / "uv"
    copy_what_the_image_gets(source)
    run(uv, "build", "--out-dir", tmp_path / "dist", cwd=source)  # the wheel is built from the sdist
    (package,) = tmp_path.glob("dist/*.whl")
    git = [program("git", "git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        run(*git, *step, cwd=source)
    from_git = installed_files(f"git+{source.as_uri()}", tmp_path / "from-git")
    assert Path("reachcurve/page/index.html") in from_git
    assert installed_files(package, tmp_path / "from-wheel") == from_git
    run(uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(uv, "pip", "install", "--python", "env", "--constraints", ROOT / "requirements.txt", package, cwd=tmp_path)
    shutil.rmtree(source)

    launcher.bin = tmp_path / "env" / "bin"
    launcher.environment["PYTHONPATH"] = ""  # or a checkout named there would stand in for the installed copy
    code, where = launcher.run("python", "-c", "import reachcurve_worker.app as app; print(app.__file__)")
    assert code == 0
    assert Path(where).is_relative_to(tmp_path)
    assert launcher.run("reachcurve", "migrate")[0] == 0
    _, api = launcher.serve()
    api.upload(shop_cascades(20))
    api.train()
    assert api.influence(["podcast"], 48)["influence"][0] > 0

    page = ROOT / "app" / "reachcurve" / "page"
    assert api.get("/").content == (page / "index.html").read_bytes()
    for file in page.rglob("*.*"):  # the chart library's licence among them
        assert api.get(f"/static/{file.relative_to(page).as_posix()}").content == file.read_bytes()
