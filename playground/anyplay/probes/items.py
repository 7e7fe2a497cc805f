"""What the probes share: their items in the library, the fate of a reply, and the form of their findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from anyplay.reports.tables import TextTable
from anyplay_sessions.dialogue import Reply, Run, Sampling, Status, Turn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import is_url, stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Code, Media, Modality, Parts, Reasoning, text_of

XMODBENCH, UREASON, COHERENCE = "xmodbench", "ureason", "coherence"
SCORED, UNPARSED, FAILED, UNSUPPORTED = STATES = ("scored", "unparsed", "failed", "unsupported")
# Turns the name of a record's media into a part.
Finder = Callable[[Modality, str], Media | Code]


@dataclass(frozen=True)
class Cell:
    heading: str
    parts: Parts
    note: str = ""
    right: bool | None = None


@dataclass(frozen=True)
class Panel:
    """One item as one run played it."""

    title: str
    session_id: str
    cells: list[Cell]
    note: str = ""


@dataclass
class Findings:
    runs: list[dict[str, Any]] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)


def labels_for(probe: str, **facts: object) -> dict[str, Any]:
    return {"tags": [probe], "probe": {"name": probe, **facts}}


def facts_of(sample: Sample, probe: str) -> Fields:
    """Empty unless the sample is an item of that probe."""
    facts = sample.labels.get("probe")
    return facts if isinstance(facts, dict) and facts.get("name") == probe else {}


def of_probe(job: ExportJob, probe: str) -> Iterable[Sample]:
    for sample in job.samples(for_benchmark=True):
        if facts_of(sample, probe):
            yield sample
        else:
            job.report.leave_out(sample, 0, "A session that is no item of this probe.")


def by_run(samples: Iterable[Sample]) -> dict[str, tuple[Run, list[tuple[Sample, Reply]]]]:
    """Each run's replies to the items' first turns, by the run's id."""
    runs, played = {}, defaultdict(list)
    for sample in samples:
        for run_id, reply in sample.turns[0].counted().items():
            runs[run_id] = reply.run
            played[run_id].append((sample, reply))
    return {run_id: (run, played[run_id]) for run_id, run in runs.items()}


def name_of(run: Run) -> str:
    """The probe's own sampling is the same for all, so it is left out."""
    return replace(run, sampling=Sampling()).label


def mishap(reply: Reply) -> str:
    """Why there is nothing to read, if so."""
    return {Status.COMPLETE: "", Status.UNSUPPORTED: UNSUPPORTED}.get(reply.status, FAILED)


def said(reply: Reply) -> str:
    return text_of(part for part in reply.parts if not isinstance(part, Reasoning))


def counted(states: Iterable[str]) -> dict[str, int]:
    counts = Counter(states)
    return {state: counts[state] for state in STATES}


def counts_text(counts: Mapping[str, Any]) -> str:
    return "/".join(str(counts[state]) for state in STATES)


COUNTS_HEADING = "/".join(STATES).capitalize()


def figure(value: float | None, sign: str = "") -> str:
    return "unavailable" if value is None else f"{value:{sign}.1f}"


class Nameless:
    """Finds media, and takes their names off: a name can give the answer away."""

    def __init__(self, find: Finder) -> None:
        self._find = find
        self.files: dict[str, str] = {}

    def __call__(self, modality: Modality, name: str) -> Media:
        part = self._find(modality, name)
        if not isinstance(part, Media):
            return Media(modality, "", name, 0, missing=f"It is no {modality.label} file.")
        self.files |= {name: part.file} if part.file else {}
        return replace(part, name=f"{part.modality}.{part.format}", made_by="", state="") if part.file else part


def place_file(job: ExportJob, sample: Sample, turn: Turn, name: str, folder: str = "") -> str:
    """Copies a record's file into the export, and returns the name to write in the record."""
    file = sample.sources[turn.prompt.id].files.get(name, "")
    if not job.library.files.has(file):
        job.report.lacks(sample, 1, "A file that was missing when it was imported.")
        return name if stays_inside(name) or is_url(name) else safe_name(name)
    within = name.removeprefix("./benchmark/") if stays_inside(name) else safe_name(name)
    return job.target.place(folder + within, job.library.files.path(file)).removeprefix(folder)
