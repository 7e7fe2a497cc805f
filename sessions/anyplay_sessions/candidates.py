"""Many candidates at once: lists them, tells how each stands, and labels them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from anyplay_sessions.checklist import BENCHMARKS, rehearsed
from anyplay_sessions.dialogue import VERDICTS, Candidate, Status, digest
from anyplay_sessions.formats.export import dry_run
from anyplay_sessions.formats.samples import Report
from anyplay_sessions.labels import Relabelling
from anyplay_sessions.store import run_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import to_json
from anyplay_sessions.verdicts import Verdict, ruling_on
from anyplay_sessions.wording import count, numbered

_LABEL_TERM = re.compile(rf'(?<!\S)(?:tag:("[^"]+"|\S+)|status:({"|".join(VERDICTS)}))(?!\S)')
_TURNS_NAMED = 4
# In one step, since after each a thread has to wait for its turn with Python.
_LISTED = """
    select json_group_array(json_array(coalesce(c.id, ''), s.id, coalesce(name, title), coalesce(c.head_id, s.head_id),
        coalesce(system_prompt, json_extract(setup, '$.system_prompt'), ''), json(coalesce(labels, '{}')),
        coalesce(identity, '')))
    from json_each(?) join sessions s on s.id = value left join candidates c on c.session_id = s.id
    where s.head_id not null
"""


@dataclass(frozen=True)
class Standing:
    """How a candidate's turns have come out over all shown runs, and what each benchmark still needs of it."""

    turns: int
    verdicts: dict[Verdict, int]
    errors: int  # replies that failed, or that their model could not give
    lacks: dict[str, list[str]]  # by format

    @property
    def tally(self) -> str:
        """Such as "✓ 3  ✗ 1"."""
        counts = {verdict.symbol: number for verdict, number in self.verdicts.items()} | {"!": self.errors}
        return "  ".join(f"{symbol} {number:,}" for symbol, number in counts.items() if number)


def find_candidates(library: Library, query: str = "") -> list[Candidate]:
    """Those of the sessions that meet the query, oldest first. `tag:` and `status:` must hold of the candidate itself.

    A session with none is listed as the candidate of its current path, which is stored once it is labelled.
    """
    terms = _LABEL_TERM.findall(query.lower())
    tags, statuses = {tag.strip('"') for tag, _ in terms if tag}, {status for _, status in terms if status}
    with library.snapshot():
        keys = library.session_ids(query=_LABEL_TERM.sub("", query.lower()))
        (rows,) = library.db.execute(_LISTED, [to_json(keys)]).fetchone()
    found = (Candidate(key or digest(rest[0], "path"), *rest) for key, *rest in msgspec.json.decode(rows))
    return [each for each in found if tags <= set(each.labels.get("tags", ())) and statuses <= {status_of(each)}]


def status_of(candidate: Candidate) -> str:
    return str(candidate.labels.get("status", "draft"))


def places_of(candidate: Candidate) -> tuple[str, str]:
    """Its place in IMUG-Bench's categories and in UniM's, in words."""
    labels = candidate.labels
    level = f"level {labels['difficulty_level']}" if labels.get("difficulty_level") else ""
    imug, unim = (labels.get("imug_domain"), labels.get("imug_subdomain")), (labels.get("unim_domain"), level)
    return " / ".join(map(str, filter(None, imug))), ", ".join(map(str, filter(None, unim)))


def standings(
    library: Library, candidates: Iterable[Candidate], tick: Callable[[], None] = lambda: None
) -> Iterator[Standing]:
    """Rehearses each one's exports, so ask only for those that are needed."""
    runs = run_marks.chosen_runs(library)
    for candidate in candidates:
        tick()
        sample = rehearsed(library, candidate)
        replies = [(turn, reply) for turn in sample.turns for key, reply in turn.counted().items() if key in runs]
        verdicts = Counter(ruling.verdict for turn, reply in replies if (ruling := ruling_on(turn, reply)))
        errors = sum(each.status in (Status.FAILED, Status.UNSUPPORTED) and not each.unreached for _, each in replies)
        lacks = {kind: _lacks(dry_run(library, sample, kind, runs)) for kind in BENCHMARKS}
        yield Standing(len(sample.turns), {verdict: verdicts[verdict] for verdict in Verdict}, errors, lacks)


def _lacks(report: Report) -> list[str]:
    """Each need once, without its reason and with its turns, as in "a reference answer (turns 1 and 2)"."""
    turns = defaultdict[str, dict[int, None]](dict)
    for remark in report.lacking:
        need = re.split(r", (?:without|by|which|for)\b|\. |\.$", remark.reason)[0]
        turns[need[:1].lower() + need[1:]][remark.turn] = None
    for remark in (each for each in report.left_out if each.drops_turn):
        turns["a turn that fits the format"][remark.turn] = None

    def where(numbers: Sequence[int]) -> str:
        return numbered("turn", numbers) if len(numbers) <= _TURNS_NAMED else count(len(numbers), "turn")

    return [f"{need} ({where(list(at))})" if any(at) else need for need, at in turns.items()]


def label_candidates(library: Library, candidates: Iterable[Candidate], change: Relabelling) -> list[Candidate]:
    """Changes the labels of all or none. Returns those that changed, as they were."""
    return _set_labels(library, candidates, lambda listed, stored: change.applied_to(stored))


def restore_labels(library: Library, before: Iterable[Candidate]) -> None:
    """Takes back `label_candidates`."""
    _set_labels(library, before, lambda listed, stored: listed.labels)


def _set_labels(
    library: Library, candidates: Iterable[Candidate], new: Callable[[Candidate, dict[str, Any]], dict[str, Any]]
) -> list[Candidate]:
    changed = []
    with library.atomic():
        for listed in (each for each in candidates if library.find_session(each.session_id)):
            # It may have been edited since it was listed.
            stored = next((each for each in library.candidates(listed.session_id) if each.id == listed.id), listed)
            if (labels := new(listed, stored.labels)) != stored.labels:
                library.save_candidate(replace(stored, labels=labels))
                changed.append(stored)
    return changed
