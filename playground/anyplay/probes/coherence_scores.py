"""COHERENCE's reading of a reply, and its exact and partial match."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from anyplay.probes.items import (
    COHERENCE,
    COUNTS_HEADING,
    SCORED,
    UNPARSED,
    Cell,
    Findings,
    Panel,
    by_run,
    counted,
    counts_text,
    facts_of,
    figure,
    mishap,
    name_of,
    said,
)
from anyplay.reports.tables import TextTable
from anyplay_sessions.dialogue import Reply
from anyplay_sessions.formats.samples import Sample
from anyplay_sessions.parts import Text, images_in, text_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import shorten


class Outcome(NamedTuple):
    state: str
    size: int
    exact: bool
    partial: float
    is_permutation: bool


def read_order(reply: str) -> list[int] | None:
    """The authors' rule: the last bracketed list of numbers on the last line."""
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


def pooled(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Means over items. As upstream, an unparsed reply scores 0, and a failed call does not count."""
    read = [each for each in outcomes if each.state in (SCORED, UNPARSED)]
    columns: dict[str, list[float]] = {
        "exact": [each.exact for each in read],
        "partial": [each.partial for each in read],
        "partial_of_permutations": [each.partial * each.is_permutation for each in read],
        "chance_exact": [1 / math.factorial(min(each.size, 100)) for each in read or outcomes],
    }
    means = {name: 100 * fmean(values) if values else None for name, values in columns.items()}
    no_permutation = sum(each.state == SCORED and not each.is_permutation for each in read)
    return means | {
        "chance_partial": 50.0,
        "no_permutation": no_permutation,
        "counts": counted(o.state for o in outcomes),
    }


def _outcome(sample: Sample, reply: Reply) -> Outcome:
    answer, order = facts_of(sample, COHERENCE)["answer"], read_order(said(reply))
    state = mishap(reply) or (SCORED if order else UNPARSED)
    return Outcome(
        state, len(answer), order == answer, partial_match(order, answer), sorted(order or ()) == sorted(answer)
    )


def summarise(library: Library, samples: Sequence[Sample]) -> Findings:
    findings, rows = Findings(), []
    for run_id, (run, played) in by_run(samples).items():
        groups: dict[str, dict[str, list[Outcome]]] = {
            "by_domain": defaultdict(list),
            "by_difficulty": defaultdict(list),
        }
        for sample, reply in played:
            outcome = _outcome(sample, reply)
            groups["by_domain"][facts_of(sample, COHERENCE)["domain"]].append(outcome)
            groups["by_difficulty"][difficulty(outcome.size)].append(outcome)
            findings.panels.append(_panel(sample, reply, outcome))
        overall = pooled([each for own in groups["by_domain"].values() for each in own])
        tables = {key: {name: pooled(own) for name, own in group.items()} for key, group in groups.items()}
        findings.runs.append({"run": run_id, "model": name_of(run)} | overall | tables)
        for group, own in [("all", overall), *(pair for table in tables.values() for pair in table.items())]:
            exact, partial = f"{figure(own['exact'])} ({own['chance_exact']:.1f})", f"{figure(own['partial'])} (50.0)"
            strict = f"{own['no_permutation']}: {figure(own['partial_of_permutations'])}"
            rows.append([name_of(run), group, exact, partial, strict, counts_text(own["counts"])])
    headings = ["Model", "Items", "Exact (chance)", "Partial (chance)", "No permutation", COUNTS_HEADING]
    note = "Official partial match can fully credit a list that is no permutation. After their count: with those at 0."
    findings.tables = [TextTable("Pictures put back", headings, rows, note)]
    return findings


def _panel(sample: Sample, reply: Reply, outcome: Outcome) -> Panel:
    parts, answer = sample.turns[0].prompt.parts, facts_of(sample, COHERENCE)["answer"]
    pictures, order = images_in(parts), read_order(said(reply)) or []
    leads = text_of(parts[:1]).split("[IMAGE_PLACEHOLDER]")[1:]
    cells = []
    for gap, right in enumerate(answer):
        chosen = order[gap] if gap < len(order) else None
        lead = Text(shorten(leads[gap].strip().rpartition("\n")[2], 160) if gap < len(leads) else "")
        shown = pictures[chosen : chosen + 1] if chosen is not None else []
        note = f"Image {right} belongs here; it chose {'none' if chosen is None else chosen}." * (chosen != right)
        cells.append(Cell(f"Gap {gap + 1}", (lead, *shown), note, None if mishap(reply) else chosen == right))
    flag = f"Its list is no permutation, yet its official partial match is {outcome.partial:.2f}."
    flag = flag * (outcome.state == SCORED and not outcome.is_permutation)
    note = reply.error or flag or f"No list on its last line: “{shorten(said(reply)[-200:], 200)}”" * (not order)
    return Panel(f"{name_of(reply.run)} · {sample.name}", sample.session_id, cells, note)
