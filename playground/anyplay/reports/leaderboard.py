"""The whole report, from one pass over the sessions: each run, runs against each other, and exposure bias."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations

from msgspec.structs import replace

from anyplay.reports.correction import Corrections
from anyplay.reports.entries import entries, judge_labels
from anyplay.reports.grid import GridRow
from anyplay.reports.imug import ImugTotals
from anyplay.reports.methods import MethodFacts, judge_names
from anyplay.reports.passes import PassTotals, lead, pass_pairs
from anyplay.reports.ratings import ratings
from anyplay.reports.report import (
    Exposure,
    ExposureCurves,
    GridLabel,
    HeadToHead,
    Picked,
    Report,
    ScoreName,
    VoteRating,
)
from anyplay.reports.series import MIN_SESSIONS, Table, by_turn, described, paired
from anyplay.reports.unim import Agreement, RunTotals
from anyplay_sessions.dialogue import OWN, Status, Vote
from anyplay_sessions.formats.samples import names_of_runs
from anyplay_sessions.labels import is_picked
from anyplay_sessions.metrics import all_metrics
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.run_marks import chosen_runs, run_names
from anyplay_sessions.verdicts import Verdict


def build_report(
    library: Library,
    session_ids: Sequence[str],
    judge: str,
    tick: Callable[[], None] = lambda: None,
    run_ids: Sequence[str] = (),
) -> Report:
    """`judge` is the one whose scores go into the benchmarks' tables. With no `run_ids`, all that are not hidden."""
    chosen, labels = chosen_runs(library, run_ids), judge_labels(library, session_ids)
    judges = list(labels.values())
    named = [label for (name, _), label in labels.items() if name == judge]
    summary, agreement = ImugTotals(judge if judge == "none" else [*named, *judges, judge][0]), Agreement()
    corrections, facts = Corrections(), MethodFacts()
    totals: dict[str, RunTotals] = {}
    passes = defaultdict[str, PassTotals](PassTotals)
    grid, grid_labels = list[GridRow](), list[GridLabel]()
    picked = defaultdict[str, Picked](Picked)
    session, counted_session, turns = 0, "", 0
    for entry in entries(library, session_ids, labels):
        tick()
        prompt, run_id = entry.turn.prompt, entry.reply.run.id
        if run_id not in chosen:
            continue
        if not grid or grid_labels[-1].prompt != prompt.id:
            grid.append(GridRow(prompt.session_id, entry.number, {}))
            grid_labels.append(GridLabel(entry.title, prompt.id, {}, is_picked(entry.labels, entry.turn)))
            if not grid_labels[-1].picked:
                session += counted_session != prompt.session_id
                counted_session, turns = prompt.session_id, turns + 1
        grid[-1].verdicts[run_id] = entry.ruling.verdict if entry.ruling else None
        if entry.reply.status is not Status.COMPLETE:
            grid_labels[-1].incomplete[run_id] = entry.reply.status.value
        if grid_labels[-1].picked:
            picked[run_id].turns += 1
            picked[run_id].passed += grid[-1].verdicts[run_id] is Verdict.PASS
            picked[run_id].failed += grid[-1].verdicts[run_id] is Verdict.FAIL
            continue
        if run_id not in totals:
            totals[run_id] = RunTotals(entry.reply.run, judges)
        totals[run_id].add(entry, turns, session)
        passes[run_id].add(entry, turns, session)
        summary.add(entry)
        agreement.add(entry)
        corrections.add(entry, run_id, session)
        facts.add(entry, run_id)
    names = {key: name for key, name in chosen.items() if key in totals}
    in_order, verdicts = [totals[key] for key in names], {key: passes[key] for key in names}
    sessions, left_out = set(session_ids), {label.prompt for label in grid_labels if label.picked}
    votes = [row for row in library.votes() if row[0] in sessions and row[1] in names and row[2] in names]
    votes = [row for row in votes if row[3].prompt_id not in left_out]
    rated, pairs = _ratings(votes), pass_pairs(verdicts)
    runs = [each.result(rated.get(each.run.id)) for each in in_order]
    return Report(
        runs=sorted(runs, key=lambda run: -run.rating.rating if run.rating else 0),
        pairs=[row for pair in combinations(in_order, 2) for row in _head_to_head(*pair)],
        exposure=[row for pair in permutations(in_order, 2) for row in _exposure(*pair)],
        imug=summary.result(),
        agreement=agreement.result(),
        names=names,
        grid_names={key: name for key, name in chosen.items() if key in totals or key in picked},
        files=names_of_runs(each.run for each in in_order),
        judge_names=judge_names(labels),
        passes={key: each.result() for key, each in verdicts.items()},
        pass_pairs=pairs,
        lead=lead(verdicts, pairs),
        corrections=corrections.result(names),
        picked={key: picked[key] for key in chosen if key in picked},
        methods=facts.result((session, turns), run_names(library), labels, [vote for *_, vote in votes]),
        grid=grid,
        grid_labels=grid_labels,
    )


def _ratings(votes: Sequence[tuple[str, str, str, Vote]]) -> dict[str, VoteRating]:
    """A run that has votes in too few sessions gets no interval."""
    rated = ratings([(a, b, vote) for _, a, b, vote in votes])
    for run_id, rating in rated.items():
        if len({key for key, a, b, _ in votes if run_id in (a, b)}) < MIN_SESSIONS:
            rating.interval = None
    return rated


def _shared(first: RunTotals, second: RunTotals) -> Iterator[tuple[ScoreName, Table, Table, Table]]:
    """Each score that both have on some turns, with their values there and the differences."""
    keys = first.series.keys() & second.series.keys()
    for metric in (name for name, each in all_metrics().items() if each.ranks):
        for judge in sorted(judge for judge, own in keys if own == metric):
            ours, theirs = first.series[judge, metric], second.series[judge, metric]
            if len((tables := paired(ours.table, theirs.table))[0]):
                yield ScoreName(metric, judge or None, sorted(ours.marks | theirs.marks)), *tables


def _head_to_head(a: RunTotals, b: RunTotals) -> Iterator[HeadToHead]:
    for name, ours, theirs, difference in _shared(a, b):
        means = (described(ours).mean, described(theirs).mean)
        yield HeadToHead(name.metric, name.judge, name.marks, a.run.id, b.run.id, *means, described(difference, -1))


def _exposure(fixed: RunTotals, own: RunTotals) -> Iterator[Exposure]:
    """Turn 1 has no history, so it is not in the whole gap."""
    if fixed.run.history != OWN and replace(fixed.run, history=OWN) == own.run:
        for name, held, free, gap in _shared(fixed, own):
            whole = described(gap[gap[:, 2] > 1], -1)
            curves = ExposureCurves(by_turn(held), by_turn(free), by_turn(gap, -1))
            yield Exposure(name.metric, name.judge, name.marks, own.run.id, fixed.run.id, whole, curves)
