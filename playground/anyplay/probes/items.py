"""Helpers for a probe's items as sessions in the library: their labels, replies and media files."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from anyplay_sessions.dialogue import Reply, Run, Sampling, Turn
from anyplay_sessions.formats.export import Format
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import is_url, stays_inside
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Code, Media, Modality

XMODBENCH, UREASON, COHERENCE = "xmodbench", "ureason", "coherence"
FindMedia = Callable[[Modality, str], Media | Code]  # turns a file name in a record into a part


def item_labels(probe: str, **labels: object) -> dict[str, Any]:
    return {"tags": [probe], "probe": {"name": probe, **labels}}


def probe_labels(sample: Sample, probe: str) -> Fields:
    """The labels that the probe gave the sample, which are empty unless it is one of its items."""
    labels = sample.labels.get("probe")
    return labels if isinstance(labels, dict) and labels.get("name") == probe else {}


def probe_format(title: str, write: Callable[[ExportJob], None]) -> Format:
    return Format(title, "That probe's items and results.", "item", write)


def export_items(job: ExportJob, probe: str) -> Iterable[Sample]:
    for sample in job.samples(for_benchmark=True):
        if probe_labels(sample, probe):
            yield sample
        else:
            job.report.leave_out(sample, 0, "A session that is no item of this probe.")


def played_replies(turn: Turn) -> dict[str, Reply]:
    """The reply that counts for each run, by run id. A run whose server failed has not played the turn."""
    return {run_id: reply for run_id, reply in turn.counted().items() if not reply.unreached}


def replies_by_run(samples: Iterable[Sample]) -> list[tuple[Run, list[tuple[Sample, Reply]]]]:
    """Each run, with its replies to the items' first turns."""
    played = defaultdict(list)
    for sample in samples:
        for run_id, reply in played_replies(sample.turns[0]).items():
            played[run_id].append((sample, reply))
    return [(own[-1][1].run, own) for own in played.values()]


def model_label(run: Run) -> str:
    """The run's label without its sampling, which the probe sets alike for all runs."""
    return replace(run, sampling=Sampling()).label


class MediaRenamer:
    """Finds a record's media and renames them, because a file name can give the answer away."""

    def __init__(self, find: FindMedia) -> None:
        self._find = find
        self.files: dict[str, str] = {}

    def __call__(self, modality: Modality, name: str) -> Media:
        part = self._find(modality, name)
        if not isinstance(part, Media):
            return Media(modality, "", name, 0, missing=f"It is no {modality.label} file.")
        self.files |= {name: part.file} if part.file else {}
        return replace(part, name=f"{part.modality}.{part.format}", made_by="", state="") if part.file else part


def export_file(job: ExportJob, sample: Sample, turn: Turn, name: str, folder: str = "") -> str:
    """Copies a record's file into the export, and returns the name to write in the record."""
    file = sample.sources[turn.prompt.id].files.get(name, "")
    if not job.library.files.has(file):
        job.report.lacks(sample, 1, "A file that was missing when it was imported.")
        return name if stays_inside(name) or is_url(name) else safe_name(name)
    within = name.removeprefix("./benchmark/") if stays_inside(name) else safe_name(name)
    return job.target.place(folder + within, job.library.files.path(file)).removeprefix(folder)
