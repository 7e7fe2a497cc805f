import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from support.driving import run_json

ROOT = Path(__file__).parents[1]
PACKAGES = {"anyplay", "anyplay_adapters", "anyplay_sessions", "anyplay_widgets"}


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_install_outside_the_checkout_plays_a_turn(tmp_path, source):
    project = shutil.copytree(ROOT, tmp_path / "project", ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, project)
        (target,) = tmp_path.glob("*.whl")
        assert {
            name.split("/")[0] for name in zipfile.ZipFile(target).namelist() if "dist-info" not in name
        } == PACKAGES
    else:
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            call("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments, cwd=project)
        target = f"git+{project.as_uri()}"
    venv = tmp_path / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    # The dependencies are borrowed, to spare a second copy of PyTorch. That does not bring in the checkout.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(venv / "bin/python", "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", target)
    shutil.rmtree(project)
    for package in PACKAGES:
        assert call(venv / "bin/python", "-c", f"import {package} as p; print(p.__file__)", cwd=tmp_path).startswith(
            str(venv)
        )
    model = (
        "--model",
        "hf:HuggingFaceTB/SmolLM2-135M-Instruct",
        "--judge",
        "none",
        "--temperature",
        0,
        "--max-tokens",
        12,
    )
    session = run_json("chat", *model, "What is the capital of France?", program=venv / "bin/anyplay", cwd=tmp_path)
    assert "Paris" in session["turns"][0]["replies"][0]["parts"][0]["text"]


def test_the_desktop_entry_quotes_its_folder_and_can_be_removed(tmp_path):
    packaging = shutil.copytree(ROOT / "packaging", tmp_path / "my $HOME 100%/packaging")
    with (packaging / "setup.sh").open("a") as setup:
        setup.write("set_up() { :; }\n")  # spares a second environment
    data = os.environ | {"XDG_DATA_HOME": str(tmp_path / "data")}
    call(packaging / "desktop.sh", env=data)
    entry = (tmp_path / "data/applications/anyplay.desktop").read_text()
    assert f'Exec="{tmp_path}/my \\\\$HOME 100%%/packaging/run.sh"\nIcon=anyplay\n' in entry
    assert (tmp_path / "data/icons/hicolor/scalable/apps/anyplay.svg").is_file()
    call(packaging / "desktop.sh", "--remove", env=data)
    assert not list((tmp_path / "data").rglob("anyplay.*"))
