"""Plays UniMA's 45 requests and reports StS, LeS and the share of content checks that hold.

    python tests/benchmarks/unima.py FOLDER [--without reasoning|dense_captions|verification] [--only N,N]

FOLDER becomes a library, so a run resumes, and the window can show its replies.
"""

import argparse
import ast
import asyncio
import json
import re
from contextlib import closing
from pathlib import Path
from statistics import fmean, median

import numpy as np
import trimesh
from num2words import num2words
from PIL import ImageColor
from unima_checks import blobs

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_adapters.models.unima.options import SWITCHES
from anyplay_adapters.readers.excerpts import words
from anyplay_adapters.readers.reader import Reader, ReaderSettings
from anyplay_sessions.dialogue import Draft, Expectation, Setup, Status
from anyplay_sessions.media import documents, images, video
from anyplay_sessions.parts import Media, Modality, Text, modality_of
from anyplay_sessions.store.library import Library

REQUESTS = [json.loads(line) for line in Path(__file__).with_name("unima_requests.jsonl").read_text().splitlines()]


def in_digits(text):
    for number in range(1, 13):
        text = re.sub(rf"(?i)\b{num2words(number)}\b", str(number), text)
    return text


async def holds(reader, files, part, test, *arguments):
    """Judged from the file, never from the plan."""
    path = files.path(part.file) if isinstance(part, Media) else None
    modality = modality_of(part)
    if test == "says":
        if modality is Modality.AUDIO:
            text = await reader.transcript(path)
        else:
            text = documents.as_text(path) if path else part.text
        return all(word in in_digits(text).lower() for word in words(in_digits(arguments[0])))
    if modality is Modality.THREE_D:
        solids = list(trimesh.load_scene(path).geometry.values())
        if test == "solids":
            return sum(solid.body_count for solid in solids) == arguments[0]
        return any(tuple(solid.visual.main_color[:3]) == ImageColor.getrgb(arguments[0]) for solid in solids)
    if modality in (Modality.IMAGE, Modality.VIDEO):
        if modality is Modality.IMAGE:
            pictures = [images.upright(path)]
        else:
            pictures = [frame.picture for frame in video.sample(path, part.facts.seconds, 7, (512, 512))]
        if test == "moves":
            return np.abs(np.asarray(pictures[0], int) - np.asarray(pictures[2], int)).max() > 60
        found = blobs(pictures[len(pictures) // 2], arguments[0])
        return found == arguments[1] if test == "count" else found > 0
    if test == "parses":
        try:
            return bool(ast.parse(part.text).body)
        except SyntaxError:
            return False
    if test == "rows":
        return len(documents.as_text(path).splitlines()) == arguments[0]
    return (part.language if test == "language" else part.format) == arguments[0]


async def run(engine, model, numbers):
    library = engine.library
    resources = engine.services.resources(library.scratch, lambda event: asyncio.sleep(0))
    reader = Reader(
        resources.models, library.files, resources.renderer, ReaderSettings("", "whisper:openai/whisper-base")
    )
    sessions = {session.title: session.id for session in library.sessions()}
    rows = []
    for number in numbers:
        case, title = REQUESTS[number - 1], f"{model} {number}"
        turn = library.path(sessions[title])[0] if title in sessions else None
        if not turn or turn.replies[-1].status in (Status.STOPPED, Status.INTERRUPTED):
            wanted = Expectation({Modality(name): count for name, count in case["want"].items()})
            setup = Setup((model,), seed=0)
            if turn:
                engine.retry(turn.replies[-1], setup)
            else:
                turn = engine.send(None, Draft((Text(case["request"]),), wanted), setup)
                library.rename(turn.prompt.session_id, title)
            await engine.wait()
            turn = library.turn(turn.prompt.id)
        reply, failed = turn.replies[-1], []
        for modality, *check in case["checks"]:
            parts = [part for part in reply.parts if modality_of(part) == modality]
            if not any([await holds(reader, library.files, part, *check) for part in parts]):
                failed.append(check)
        scores = turn.scores[reply.id]  # a failed reply has none, and counts as 0 here
        sts, les = (scores[name].value if name in scores else 0 for name in ("sts", "les"))
        rows.append((sts, les, len(case["checks"]), len(failed), reply.timings.total or 0))
        print(
            f"{number:2} StS {sts:.2f} LeS {les:.2f} {rows[-1][4]:4.0f} s {case['request']} {failed or ''}", flush=True
        )
    sts, les, checks, failures, seconds = zip(*rows, strict=True)
    print(f"StS {fmean(sts):.3f}, LeS {fmean(les):.3f}, content {sum(checks) - sum(failures)} of {sum(checks)}")
    print(f"median {median(seconds):.0f} s a request")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--without", choices=SWITCHES)
    parser.add_argument("--only", type=lambda text: [int(number) for number in text.split(",")])
    parser.add_argument("--float32", action="store_true", help="run the planner without quantising it")
    options = parser.parse_args()
    model = f"unima-without-{options.without}" if options.without else "unima"
    table = {"model": "unima"} | ({options.without: False} if options.without else {})
    models = {model: table} | ({"smollm": {"dtype": "float32"}} if options.float32 else {})
    with closing(Library(options.folder)) as library:
        engine = Engine(library, Config(models=models, judge="none"), lambda question: asyncio.sleep(0, False))
        try:
            await run(engine, model, options.only or range(1, len(REQUESTS) + 1))
        finally:
            await engine.close()


if __name__ == "__main__":
    asyncio.run(main())
