"""Plays one half of UniMA's benchmark dialogues, and reports the turns that are right in outputs, order and content.

    python tests/benchmarks/unima_dialogues.py FOLDER building|held_out [--without SWITCH] [--only ID,ID] [--minutes N]

FOLDER becomes a library, so a run resumes, and the window can show its replies.
The dialogues are model-written. Prompts may be tuned on the building half only.
"""

import argparse
import asyncio
import json
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from unima_checks import attachment, faults

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_adapters.models.unima.options import SWITCHES
from anyplay_adapters.readers.reader import Reader, ReaderSettings
from anyplay_sessions.dialogue import Draft, Expectation, Setup
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store.library import Library


async def play(engine, model, dialogue, folder):
    """A row for each turn, with its faults and its seconds."""
    library, session, rows = engine.library, None, []
    resources = engine.services.resources(library.scratch, lambda event: asyncio.sleep(0))
    settings = ReaderSettings("", "whisper:openai/whisper-base")
    reader = Reader(resources.models, library.files, resources.renderer, settings)
    for number, turn in enumerate(dialogue["turns"], 1):
        paths = [await attachment(folder, name, resources.models) for name in turn.get("attach", ())]
        parts = (Text(turn["say"]), *(take_in(library.files, path) for path in paths))
        sent = engine.send(session, Draft(parts, Expectation()), Setup((model,), seed=0))
        session = sent.prompt.session_id
        await engine.wait()
        reply = library.turn(sent.prompt.id).replies[-1]
        found = await faults(turn, reply, reader, library.files, folder)
        rows.append({"faults": found, "seconds": reply.timings.total or 0, "reply": reply.id})
        print(f"{dialogue['id']} {number} {rows[-1]['seconds']:3.0f} s {'; '.join(found) or 'right'}", flush=True)
    library.rename(session, f"{model} {dialogue['id']}")
    return rows


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("half", choices=("building", "held_out"))
    parser.add_argument("--without", choices=SWITCHES)
    parser.add_argument("--only", type=lambda text: text.split(","))
    parser.add_argument("--minutes", type=float, default=1e6, help="start no dialogue after this time")
    options = parser.parse_args()
    lines = Path(__file__).with_name(f"unima_{options.half}.jsonl").read_text().splitlines()
    dialogues = [each for each in map(json.loads, lines) if not options.only or each["id"] in options.only]
    model = f"unima-without-{options.without}" if options.without else "unima"
    table = {"model": "unima", "profile": "cpu", "image": "none"} | (
        {options.without: False} if options.without else {}
    )
    (files := options.folder / "attachments").mkdir(parents=True, exist_ok=True)
    saved, deadline = options.folder / f"{model}.json", time.monotonic() + 60 * options.minutes
    results = json.loads(saved.read_text()) if saved.exists() else {}
    with closing(Library(options.folder)) as library:
        engine = Engine(library, Config(models={model: table}, judge="none"), lambda question: asyncio.sleep(0, False))
        try:
            for dialogue in dialogues:
                if dialogue["id"] not in results and time.monotonic() < deadline:
                    results[dialogue["id"]] = await play(engine, model, dialogue, files)
                    saved.write_text(json.dumps(results))
        finally:
            await engine.close()
    rows = [row for dialogue in dialogues for row in results.get(dialogue["id"], ())]
    right, turns = sum(not row["faults"] for row in rows), sum(len(each["turns"]) for each in dialogues)
    print(f"{right} of {len(rows)} turns right, {turns - len(rows)} unplayed")
    print(f"median {median(row['seconds'] for row in rows):.1f} s a turn")


if __name__ == "__main__":
    asyncio.run(main())
