"""Times UniMA in this checkout beside another, in one run: the first reply after a start, and the warm turns.

    git worktree add /tmp/before 8f8629a
    python tests/benchmarks/unima_speed.py /tmp/before [--every N]

Each side plays every Nth of the 45 requests in a process of its own. A start that is not timed comes first, so that
models are downloaded and converted. The first reply's time counts from the start of the process.
"""

import argparse
import asyncio
import configparser
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import closing
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve()
ROOTS = ("adapters", "playground", "sessions", "widgets")


async def play(requests):
    """Runs in the child, on whichever checkout PYTHONPATH names. Prints the clock at the end of each reply."""
    from anyplay.config import Config
    from anyplay.engine.engine import Engine
    from anyplay_sessions.dialogue import Draft, Expectation, Setup
    from anyplay_sessions.parts import Text
    from anyplay_sessions.store.library import Library

    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        config = Config(models={"unima": {"profile": "cpu", "image": "none"}}, judge="none")
        engine = Engine(library, config, lambda question: asyncio.sleep(0, False))
        try:
            for request in requests:
                turn = engine.send(None, Draft((Text(request),), Expectation()), Setup(("unima",), seed=0))
                await engine.wait()
                reply = library.turn(turn.prompt.id).replies[-1]
                print(json.dumps([time.time(), reply.timings.total, reply.error]), flush=True)
        finally:
            await engine.close()


def write_entry_points(checkout, folder):
    """The checkout's own, which hide the installed ones."""
    groups = configparser.ConfigParser()
    groups.read_dict(tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["entry-points"])
    (info := folder / "anyplay-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: anyplay\nVersion: 0\n")
    with (info / "entry_points.txt").open("w") as file:
        groups.write(file)


def timed(checkout, requests):
    """The seconds to the first reply, and those of each later one."""
    command = [sys.executable, "-P", str(HERE), "--play", json.dumps(requests)]
    with tempfile.TemporaryDirectory() as folder:
        write_entry_points(checkout, Path(folder))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, *(str(checkout / root) for root in ROOTS)])}
        started = time.time()
        lines = subprocess.check_output(command, env=environment).splitlines()
    ends, seconds, errors = zip(*map(json.loads, lines), strict=True)
    if any(errors):
        sys.exit(f"{checkout}: {next(filter(None, errors))}")
    return ends[0] - started, seconds[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--every", type=int, default=4)
    options = parser.parse_args()
    lines = HERE.with_name("unima_requests.jsonl").read_text().splitlines()
    requests = [json.loads(line)["request"] for line in lines[:: options.every]]
    for checkout in (options.other.resolve(), HERE.parents[2]):
        timed(checkout, requests[:1])
        first, warm = timed(checkout, requests)
        figures = f"first reply {first:.1f} s, median of {len(warm)} warm turns {median(warm):.1f} s"
        print(f"{checkout}: {figures}, load {os.getloadavg()[0]:.1f}; {[round(each) for each in warm]}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--play"]:
        asyncio.run(play(json.loads(sys.argv[2])))
    else:
        main()
