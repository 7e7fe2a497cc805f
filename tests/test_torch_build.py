"""Which build of torch the set-up installs, with a mock driver, a mock pip and an index on loopback."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.servers import free_port, serving

PACKAGING = Path(__file__).parents[1] / "packaging"
VERSION = re.search(r"^torch==(.*)$", (PACKAGING / "constraints.txt").read_text(), re.M)[1]
TOOLS = ("bash", "cat", "cksum", "cut", "dirname", "grep", "rm", "sed", "sort", "tee", "tr")


@pytest.fixture
def index():
    def answer(request):
        request.send(f'<a href="torch-{VERSION}%2B{request.path.split("/")[1]}-cp311.whl">'.encode())

    with serving(answer) as server:
        yield server.url


@pytest.fixture
def set_up(tmp_path, index):
    """Runs the set-up in a copy, and returns pip's commands and what was said."""
    root, tools = tmp_path / "project", tmp_path / "tools"
    shutil.copytree(PACKAGING, root / "packaging")
    (root / "pyproject.toml").touch()
    (root / ".venv/bin").mkdir(parents=True)
    (root / ".venv/made-for").write_text(str(root))
    (root / ".venv/bin/python").symlink_to(sys.executable)
    tools.mkdir()
    for tool in TOOLS:
        (tools / tool).symlink_to(shutil.which(tool))

    def run(cards=None, *, present="", system="Linux", address=index, fails="never"):
        programs = {"uname": f"echo {system}"}
        if cards:
            programs["nvidia-smi"] = "exit 9" if cards == "broken" else f"printf '{cards}\\n'"
        for name, body in programs.items():
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        if present:
            (torch := root / ".venv/lib/python3.11/site-packages/torch").mkdir(parents=True, exist_ok=True)
            (torch / "version.py").write_text(f"__version__ = '{present}'\n")
        (log := tmp_path / "pip.log").write_text("")
        pip = f'pip() {{ echo "$*" >>{log}; [[ $1 != list ]] || echo nvidia-cudnn-cu13==9; [[ $* != *{fails}* ]]; }}'
        done = subprocess.run(
            [tools / "bash", "-c", f"set -euo pipefail; source {root}/packaging/setup.sh; {pip}; set_up app"],
            env={"PATH": str(tools), "ANYPLAY_TORCH_INDEX": address, "HOME": os.environ["HOME"]},
            capture_output=True,
            text=True,
            check=True,
        )
        assert not done.stdout
        return log.read_text(), done.stderr

    return run


def build_in(commands):
    return next(iter(re.findall(rf"torch=={VERSION}\+(\w+)", commands)), "PyPI")


@pytest.mark.parametrize(
    ("cards", "system", "build"),
    [
        (None, "Linux", "cpu"),
        ("580.65.06, 8.9", "Linux", "PyPI"),
        ("550.120, 8.9", "Linux", "cu126"),
        ("580.65.06, 7.0", "Linux", "cu126"),
        ("580.65.06, 6.1\\n580.65.06, 12.0", "Linux", "PyPI"),
        ("570.1, 12.0", "Linux", "PyPI"),
        ("520.61, 8.6", "Linux", "cpu"),
        ("broken", "Linux", "PyPI"),
        ("581.15, 8.9\\r", "MINGW64_NT-10.0", "cu130"),
        (None, "Darwin", "PyPI"),
    ],
)
def test_a_first_set_up_takes_the_build_that_suits(set_up, cards, system, build):
    commands, _ = set_up(cards, system=system)
    assert build_in(commands) == build
    assert " -e " in commands.splitlines()[-1]


def test_without_the_index_pypi_serves_and_the_loss_is_told(set_up):
    commands, said = set_up("550.120, 8.9", address=f"http://127.0.0.1:{free_port()}")
    assert build_in(commands) == "PyPI"
    assert "uninstall" not in commands
    assert "out of reach" in said


def test_a_failed_install_goes_on_with_pypi(set_up):
    commands, _ = set_up(fails="index-url")
    assert " -e " in commands.splitlines()[-1]


def test_a_build_that_cannot_use_the_card_is_replaced_with_its_libraries(set_up):
    set_up("580.65.06, 8.9", present=f"{VERSION}+cu130")
    commands, _ = set_up("550.120, 8.9")
    assert "uninstall -y torch torchvision nvidia-cudnn-cu13" in commands
    assert build_in(commands) == "cu126"
    assert " -e " in commands.splitlines()[-1]


@pytest.mark.parametrize(
    ("cards", "build"), [(None, "cu130"), ("broken", "cu126"), ("550.120, 8.9", "cu126"), ("580.65.06, 8.9", "cu132")]
)
def test_a_later_start_leaves_a_build_that_will_do(set_up, cards, build):
    set_up(cards, present=f"{VERSION}+{build}")
    assert set_up(cards) == ("", "")
