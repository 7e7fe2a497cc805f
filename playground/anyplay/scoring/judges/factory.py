"""Turns a judge's name into the judge."""

from pathlib import Path

from anyplay.config import Captioners, Config
from anyplay.scoring.judges.base import Judge
from anyplay.scoring.judges.chat import ChatJudge
from anyplay.scoring.judges.local import LocalJudge
from anyplay.scoring.judges.rubrics import rubrics_digest
from anyplay.scoring.models import LOCAL, NO_JUDGE
from anyplay_adapters.readers.reader import Reader, ReaderSettings
from anyplay_adapters.runtime.composite import Resources
from anyplay_sessions.dialogue import CONNECTION_OPTIONS, digest

_CHARACTERS = 24_000


def make_judge(name: str, resources: Resources, library_folder: Path, config: Config) -> Judge | None:
    if name == NO_JUDGE:
        return None
    vision, hearing = config.scoring.vision, config.scoring.hearing
    is_own = vision != Captioners().vision
    frames, tokens = (8, 300) if is_own else (3, 60)
    settings = ReaderSettings(vision, hearing, frames, tokens, _CHARACTERS)
    reader = Reader(resources.models, resources.files, resources.renderer, settings)
    captions = f"captions by {_described(vision, config)} and {_described(hearing, config)}"
    if name == LOCAL:
        return LocalJudge(name, f"fact by fact, {captions}", resources.models, reader, vision if is_own else "")
    method = f"rubrics {rubrics_digest(library_folder)}, {captions}"
    if name in config.models:
        method = f"{_described(name, config)}, {method}"
    return ChatJudge(name, method, resources.models, reader, library_folder, config.judge_max_tokens)


def _described(name: str, config: Config) -> str:
    """A short name can come to stand for another model, so a digest of its table goes with it."""
    table = {key: value for key, value in config.models.get(name, {}).items() if key not in CONNECTION_OPTIONS}
    if str(table.get("model")).startswith("openai:"):  # the same model may move to another port
        table["model"] = table["model"].partition("#")[2]
    return f"{name} {digest(table)[:6]}" if table else name
