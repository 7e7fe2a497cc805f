"""Turns a judge's name into the judge."""

from pathlib import Path

from anyplay.scoring.judges.base import Judge
from anyplay.scoring.judges.chat import ChatJudge
from anyplay.scoring.judges.local import LocalJudge
from anyplay.scoring.models import LOCAL, NO_JUDGE
from anyplay_adapters.composite import Workshop
from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.unima.desk import senses_of
from anyplay_adapters.unima.options import Options

_CHARACTERS = 24_000


def appoint(name: str, workshop: Workshop, library_folder: Path, unima: Options) -> Judge | None:
    """Outputs are captioned by UniMA's readers."""
    if name == NO_JUDGE:
        return None
    reader = Reader(workshop.models, workshop.files, workshop.renderer, senses_of(unima.filled(), _CHARACTERS))
    if name == LOCAL:
        return LocalJudge(name, workshop.models, reader)
    return ChatJudge(name, workshop.models, reader, library_folder)
