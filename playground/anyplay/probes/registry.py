"""The three probes, and their place among the formats."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from anyplay.probes import coherence, coherence_scores, ureason, ureason_scores, xmodbench, xmodbench_scores
from anyplay.probes.items import COHERENCE, UREASON, XMODBENCH, Findings
from anyplay_sessions.formats.export import Format
from anyplay_sessions.formats.import_formats import ImportFormat
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.store.library import Library


class Probe(NamedTuple):
    title: str
    question: str
    kinds: tuple[ImportFormat, ...]
    write: Callable[[ExportJob], None]
    summarise: Callable[[Library, Sequence[Sample]], Findings]

    @property
    def format(self) -> Format:
        return Format(self.title, "That probe's items and results.", "item", self.write)


PROBES = {
    XMODBENCH: Probe(
        "XModBench",
        "Does accuracy survive a change of modality?",
        (
            ImportFormat(xmodbench.is_item, xmodbench.read_items),
            ImportFormat(xmodbench.is_results, xmodbench.read_results),
        ),
        xmodbench.write,
        xmodbench_scores.summarise,
    ),
    UREASON: Probe(
        "UReason",
        "Does the picture follow the model's own reasoning?",
        (ImportFormat(ureason.is_item, ureason.read),),
        ureason.write,
        ureason_scores.summarise,
    ),
    COHERENCE: Probe(
        "COHERENCE",
        "Can it put shuffled pictures back into an article?",
        (ImportFormat(coherence.is_record, coherence.read, coherence.is_result),),
        coherence.write,
        coherence_scores.summarise,
    ),
}
