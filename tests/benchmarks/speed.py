"""Measures Anyplay beside its baselines, both sides in one run. Run it on an idle machine; it takes about 40 minutes.

The `peer` part needs Chromium, and a Python with gradio, playwright and psutil: name it with --peer-python.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import httpx2
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from anyplay_sessions.store.library import Library
from benchmarks import material
from benchmarks.in_window import STORY, STORY_TOKENS
from support import scripted
from support.benchmarks import large_imug
from support.driving import PROGRAM
from support.qt import start_xvfb

HERE = Path(__file__).parent
SAMPLES, TURNS = 3113, 12_034  # IMUG-Bench's size


def measure(script, *arguments, python=sys.executable, times=1):
    """The script prints one JSON object. Of several runs, each number's median counts."""
    runs = []
    for _ in range(times):
        command = [python, HERE / script, *map(str, arguments)]
        printed = subprocess.check_output(command, env=os.environ | {"STARTED": str(time.time())})
        runs.append(json.loads(printed.splitlines()[-1]))
    return {key: median(run[key] for run in runs) for key in runs[0]} if times > 1 else runs[0]


def show(work, ours, theirs=None, unit="s", *, inverse=False):
    ratio = f", beside {theirs:.3g}: {ours / theirs if inverse else theirs / ours:.2f}x" if theirs else ""
    print(f"{work}: {ours:.3g} {unit}{ratio}", flush=True)


def peer(folder, options):
    key = material.long_session(folder / "1000", 1000)
    ours = measure("in_window.py", "launch", folder / "empty", times=3)
    ours |= measure("in_window.py", "long", folder / "1000", key, times=3)
    theirs = measure("in_gradio.py", folder / "1000/turns.json", python=options.peer_python, times=3)
    show("Launch", ours["launch"], theirs["launch"])
    show("Open 1,000 turns", ours["open"], theirs["open"])
    show("Memory then", ours["memory"], theirs["memory"], "MB")


def length(folder, options):
    short, long = (
        measure("in_window.py", "long", folder / f"turns-{n}", material.long_session(folder / f"turns-{n}", n), times=5)
        for n in (1000, 10_000)
    )
    for key in short:
        show(
            f"{key.capitalize()} at 10,000 turns", long[key], short[key], "MB" if key == "memory" else "s", inverse=True
        )


def pauses(folder, options):
    benchmark = large_imug(folder / "to-import", SAMPLES, TURNS)
    for work, seconds in measure("in_window.py", "pauses", folder / "pauses", benchmark).items():
        show(f"Longest pause, {work}", 1000 * seconds, unit="ms")


def grid(folder, options):
    home, data = folder / "grid/library", large_imug(folder / "grid", SAMPLES, TURNS)
    environment = os.environ | {"ANYPLAY_HOME": str(home)}
    subprocess.run([PROGRAM, "import", data], env=environment, stdout=subprocess.DEVNULL, check=True)
    material.answer_all(home, [f"scripted:{name}" for name in ("one", "two", "three", "four")], pictures=400)
    key = material.long_session(folder / "grid/1000", 1000)
    session = measure("in_window.py", "long", folder / "grid/1000", key, times=3)
    figures = measure("in_window.py", "grid", home)
    show("Open the grid, beside a 1,000-turn session", figures.pop("open"), session["open"], inverse=True)
    show("Until the sentence and the charts", figures.pop("report"))
    for work, seconds in figures.items():
        show(f"Longest pause, {work}", 1000 * seconds, unit="ms")


def first_token(folder, options):
    ours = measure("in_window.py", "tenth_turn", folder / "tenth")
    theirs = measure("in_transformers.py", "tenth_turn", folder / "tenth/history.json")
    show("First token of turn 10", ours["seconds"], theirs["seconds"])
    print(f"The same greedy output: {ours['text'] == theirs['text']}")


def tokens(folder, options):
    plain = measure("in_transformers.py", "tokens")["speed"]
    for dtype in ("float32", "int8"):
        ours = measure("in_window.py", "tokens", folder / "tokens", dtype)["speed"]
        show(f"Into the window, {dtype}", ours, plain, "tokens/s", inverse=True)


def llama(folder, options):
    ours = measure("in_window.py", "tokens", folder / "tokens", "int8")["speed"]
    body = {"prompt": STORY, "n_predict": STORY_TOKENS, "ignore_eos": True, "temperature": 0}
    replies = [httpx2.post(f"{options.llama}/completion", json=body, timeout=600).json() for _ in range(2)]
    theirs = max(reply["timings"]["predicted_per_second"] for reply in replies)
    show("Into the window, beside llama.cpp", ours, theirs, "tokens/s", inverse=True)


def search(folder, options):
    material.many_sessions(folder / "many", 100_000)
    with closing(Library(folder / "many")) as library:
        for query in ("the", "mirror snow", "needle", "ne", "nowhere", "ancient", "model:m night"):
            started = time.perf_counter()
            found = library.sessions(query, 200)
            show(f"Search for “{query}” ({len(found)} on the page)", time.perf_counter() - started)


def scale(folder, options):
    def command(home, *arguments):
        started, environment = time.perf_counter(), os.environ | {"ANYPLAY_HOME": str(home)}
        process, peak = psutil.Popen([PROGRAM, *arguments], env=environment, stdout=subprocess.DEVNULL), 0
        while process.poll() is None:  # the system's own peak for a child starts at its parent's
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        assert process.returncode == 0
        return time.perf_counter() - started, peak / 1e6

    found = []
    for times in (1, 10):
        home, data = folder / f"scale-{times}/library", folder / f"scale-{times}/data"
        figures = {"Import": command(home, "import", large_imug(data, SAMPLES * times, TURNS * times))}
        material.answer_all(home)
        figures["Export"] = command(home, "export", "--format", "imug", "--out", data / "out")
        found.append(figures | {"Report": command(home, "report")})
        shutil.rmtree(home.parent)
    for work, small in found[0].items():
        for unit, large_one, small_one in zip(("s", "MB"), found[1][work], small, strict=True):
            show(f"{work} at ten times the size", large_one, small_one, unit, inverse=True)


def main():
    parts = {part.__name__: part for part in (peer, length, pauses, grid, first_token, tokens, llama, search, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--llama", default="http://127.0.0.1:8080", help="a llama.cpp server with SmolLM3-3B")
    options = parser.parse_args()
    server, os.environ["DISPLAY"] = start_xvfb("-noreset")
    try:
        with tempfile.TemporaryDirectory() as name:
            scripted.register(site := Path(name, "site"))
            os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE.parent), str(site)])
            for part in options.parts or parts:
                parts[part](Path(name), options)
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
