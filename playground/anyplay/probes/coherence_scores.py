"""COHERENCE's scoring: reads the order of pictures from a reply, and computes exact and partial match."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from anyplay.probes.findings import Cell, Findings, PlayedItem, RunFigures, figure_text
from anyplay.probes.items import COHERENCE, model_label, probe_labels, replies_by_run
from anyplay.probes.states import COUNTS_HEADING, SCORED, UNPARSED, count_states, counts_text, failure_of
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.dialogue import Reply
from anyplay_sessions.formats.samples import Sample
from anyplay_sessions.parts import Text, answer_of, images_in, text_of
from anyplay_sessions.wording import shorten


class ItemResult(NamedTuple):
    state: str
    size: int
    exact: bool
    partial: float
    is_permutation: bool


@dataclass
class MatchFigures:
    exact: float | None
    partial: float | None
    partial_of_permutations: float | None
    chance_exact: float | None
    chance_partial: float
    no_permutation: int
    counts: dict[str, int]


@dataclass
class CoherenceFigures(MatchFigures, RunFigures):
    by_domain: dict[str, MatchFigures]
    by_difficulty: dict[str, MatchFigures]


def read_order(reply: str) -> list[int] | None:
    """The order that the reply gives, by the authors' rule: the last bracketed list of numbers on the last line."""
    lists = re.findall(r"\[([0-9,\s]+)\]", reply.strip().rpartition("\n")[2])
    pieces = [piece for piece in re.sub(r"\s", "", lists[-1]).split(",") if piece] if lists else []
    return [int(piece[:18]) for piece in pieces] or None


def partial_match(order: Sequence[int] | None, answer: Sequence[int]) -> float:
    """The share of pairs of named pictures that stand in the right order. So a list that leaves some out can get 1."""
    named = [picture for picture in dict.fromkeys((order or ())[: len(answer)]) if picture in answer]
    pairs = [answer.index(first) < answer.index(second) for first, second in combinations(named, 2)]
    return fmean(pairs) if pairs else 0.0


def difficulty(size: int) -> str:
    return "easy" if size <= 6 else "medium" if size <= 12 else "hard"


def match_figures(results: Sequence[ItemResult]) -> MatchFigures:
    """Percentages over the items. As upstream, an unparsed reply scores 0, and a failed call does not count."""
    read = [each for each in results if each.state in (SCORED, UNPARSED)]
    return MatchFigures(
        exact=_percent([each.exact for each in read]),
        partial=_percent([each.partial for each in read]),
        partial_of_permutations=_percent([each.partial if each.is_permutation else 0 for each in read]),
        chance_exact=_percent([1 / math.factorial(min(each.size, 100)) for each in read or results]),
        chance_partial=50.0,
        no_permutation=sum(each.state == SCORED and not each.is_permutation for each in read),
        counts=count_states(each.state for each in results),
    )


def _percent(shares: Sequence[float]) -> float | None:
    return 100 * fmean(shares) if shares else None


def summarise(samples: Sequence[Sample]) -> Findings:
    runs, rows, items = [], [], []
    for run, played in replies_by_run(samples):
        domains, levels = defaultdict(list), defaultdict(list)
        for sample, reply in played:
            result, item = _score_item(sample, reply)
            domains[probe_labels(sample, COHERENCE)["domain"]].append(result)
            levels[difficulty(result.size)].append(result)
            items.append(item)
        overall, model = match_figures([each for own in domains.values() for each in own]), model_label(run)
        by_domain, by_level = ({name: match_figures(own) for name, own in group.items()} for group in (domains, levels))
        runs.append(CoherenceFigures(run.id, model, **vars(overall), by_domain=by_domain, by_difficulty=by_level))
        for group, own in [("all", overall), *by_domain.items(), *by_level.items()]:
            exact = f"{figure_text(own.exact)} ({figure_text(own.chance_exact)})"
            strict = f"{own.no_permutation}: {figure_text(own.partial_of_permutations)}"
            rows.append([model, group, exact, f"{figure_text(own.partial)} (50.0)", strict, counts_text(own.counts)])
    headings = ["Model", "Items", "Exact (chance)", "Partial (chance)", "No permutation", COUNTS_HEADING]
    note = "Official partial match can fully credit a list that is no permutation. After their count: with those at 0."
    return Findings(runs, [TextTable("Pictures put back", headings, rows, note)], items)


def _score_item(sample: Sample, reply: Reply) -> tuple[ItemResult, PlayedItem]:
    parts, answer = sample.turns[0].prompt.parts, probe_labels(sample, COHERENCE)["answer"]
    pictures, order = images_in(parts), read_order(answer_of(reply.parts)) or []
    state, partial = failure_of(reply) or (SCORED if order else UNPARSED), partial_match(order, answer)
    result = ItemResult(state, len(answer), order == answer, partial, sorted(order) == sorted(answer))
    leads = text_of(parts[:1]).split("[IMAGE_PLACEHOLDER]")[1:]
    cells = []
    for gap, right in enumerate(answer):
        chosen = order[gap] if gap < len(order) else None
        lead = Text(shorten(leads[gap].strip().rpartition("\n")[2], 160) if gap < len(leads) else "")
        shown = pictures[chosen : chosen + 1] if chosen is not None else []
        note = f"Image {right} belongs here; it chose {'none' if chosen is None else chosen}."
        is_right = None if failure_of(reply) else chosen == right
        cells.append(Cell(f"Gap {gap + 1}", (lead, *shown), "" if chosen == right else note, is_right))
    note = "" if order else f"No list on its last line: “{shorten(answer_of(reply.parts)[-200:], 200)}”"
    if state == SCORED and not result.is_permutation:
        note = f"Its list is no permutation, yet its official partial match is {partial:.2f}."
    title = f"{model_label(reply.run)} · {sample.name}"
    return result, PlayedItem(title, sample.session_id, cells, reply.error or note)
