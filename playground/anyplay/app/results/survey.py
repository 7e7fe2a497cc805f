"""What the Results view knows of the library, and which turns each of its filters lets through."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from anyplay.reports.grid import played, turns_at
from anyplay.reports.report import Report
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.dialogue import Status, Turn
from anyplay_sessions.store import outline, run_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.outline import Place
from anyplay_sessions.verdicts import Verdict
from anyplay_sessions.wording import count
from anyplay_widgets.results.cells import FAILURES, Outcome, outcome_of, symbol_for

Outcomes = dict[str, Outcome]  # of one turn, by run id
Line = tuple[Outcome | None, ...]  # of one turn, by column
_DOMAINS = ("imug_domain", "unim_domain")
FILTERS: dict[str, Callable[[Line], bool]] = {
    "All": lambda line: True,
    "Failures": lambda line: not FAILURES.isdisjoint(line),
    "Disagreements": lambda line: Verdict.PASS in line and not FAILURES.isdisjoint(line),
    "Cannot tell": lambda line: Verdict.UNSURE in line,
}


@dataclass(frozen=True)
class Choice:
    """The sessions that the user has chosen: one, or those that meet a search, narrowed by a tag and a domain."""

    session_id: str | None = None
    query: str = ""
    tag: str = ""
    domain: str = ""


@dataclass(frozen=True)
class Survey:
    """The chosen sessions that a shown run has played, their turns, and the runs."""

    session_ids: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    run_ids: list[str] = field(default_factory=list)  # those that are shown
    names: dict[str, str] = field(default_factory=dict)  # of every run
    hidden: set[str] = field(default_factory=set)
    tags: list[str] = field(default_factory=list)
    domains: list[str] = field(default_factory=list)
    blind: int = 0  # the sessions that are left out, as they would be given away


@dataclass(frozen=True)
class Summary:
    """A survey's report, and what is written from it."""

    report: Report
    tables: dict[str, TextTable]
    sentence: str
    methods: str


def read_survey(library: Library, choice: Choice) -> Survey:
    with library.snapshot():
        found = library.session_ids([choice.session_id] if choice.session_id else [], choice.query)
        names, hidden = run_marks.run_names(library), run_marks.hidden_runs(library)
        players = {key: own for key, own in outline.players(library, found).items() if key not in hidden}
        blind = outline.still_blind(library, found)
        kept = set[str]().union(*players.values()) - blind
        places = outline.places(library, [key for key in found if key in kept])
    labels = {(place.session_id, place.head_id): place.labels for place in places}
    tags = {(key, str(tag)) for (key, _), own in labels.items() for tag in own.get("tags", ())}
    domains = {(key, str(own[name])) for (key, _), own in labels.items() for name in _DOMAINS if own.get(name)}
    for wanted, pairs in ((choice.tag, tags), (choice.domain, domains)):
        if wanted:
            kept &= {key for key, value in pairs if value == wanted}
    return Survey(
        [key for key in found if key in kept],
        [place for place in places if place.session_id in kept],
        [key for key in names if not kept.isdisjoint(players.get(key, ()))],
        names,
        hidden,
        sorted({tag for _, tag in tags}),
        sorted({domain for _, domain in domains}),
        len(blind),
    )


def outcomes_of(turn: Turn) -> Outcomes:
    return {run_id: outcome_of(turn, reply) for run_id, reply in played(turn).items()}


def read_outcomes(library: Library, survey: Survey, tick: Callable[[], None]) -> dict[str, Outcomes]:
    """By prompt id."""
    return {place.prompt_id: outcomes_of(turn) for place, turn in turns_at(library, survey.places, tick)}


def add_up(library: Library, survey: Survey, judge: str, tick: Callable[[], None]) -> Summary:
    tick()
    from anyplay.reports import leaderboard, summary, tables  # they take longer to import than the grid to open

    report = leaderboard.build_report(library, survey.session_ids, judge, tick)
    return Summary(
        report, tables.named_tables(report), summary.lead_sentence(report), summary.methods_paragraph(report)
    )


def tally(lines: Mapping[Line, int], place: int) -> str:
    """Such as "✓ 31  ✗ 8  ! 1", for one column. `lines` tells how many turns have each line."""
    found = Counter[str]()
    for line, turns in lines.items():
        if outcome := line[place]:
            found[symbol_for(outcome)] += turns
    shown: list[Outcome] = [Verdict.PASS, Verdict.FAIL, Verdict.UNSURE, Status.FAILED]
    pieces = [f"{symbol} {found[symbol]:,}" for symbol in map(symbol_for, shown) if found[symbol]]
    return "   ".join(pieces) or f"{count(found.total(), 'turn')} played"
