"""The facts for a paper's methods, in words that hold no key, address or path."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from anyplay.reports.entries import ReportEntry
from anyplay.reports.report import Methods
from anyplay_sessions.dialogue import IMPORTED, OWN, REFERENCES, Run, Vote
from anyplay_sessions.metrics import all_metrics
from anyplay_sessions.naming import citable_name, default_names, settings_of
from anyplay_sessions.verdicts import deciding
from anyplay_sessions.wording import listed

_SEEDS_LISTED = 5
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_MEMBER = re.compile(r" (?=[a-z][a-z0-9_-]+:|[\w.-]+(?: [\w.-]+)*(?: [a-z]+:|$))")


def judge_names(labels: Mapping[tuple[str, str], str]) -> dict[str, str]:
    """A short name for each of `judge_labels`' labels."""
    judges = {label: Run(judge, options={"method": [method]}) for (judge, method), label in labels.items()}
    names = default_names(list(judges.values()), {})
    return {label: names[judge.id] for label, judge in judges.items()}


class MethodFacts:
    """Collects what was really used in the replies of a report."""

    def __init__(self) -> None:
        self._runs: dict[str, Run] = {}
        self._seeds = defaultdict[str, set[int]](set)
        self._checks: set[str] = set()
        self._judges: set[str] = set()  # their labels
        self._overridden = 0

    def add(self, entry: ReportEntry, run_id: str) -> None:
        self._runs[run_id] = entry.reply.run
        if len(self._seeds[run_id]) <= _SEEDS_LISTED:
            self._seeds[run_id].add(entry.reply.seed)
        self._checks.update(metric.name for metric in deciding(entry.turn, entry.reply))
        self._judges.update(entry.computed)
        self._overridden += bool(entry.overrides)

    def result(
        self,
        counts: tuple[int, int],
        names: Mapping[str, str],
        labels: Mapping[tuple[str, str], str],
        votes: Sequence[Vote],
    ) -> Methods:
        """`counts` are those of the sessions and the turns, and `names` those of all of the library's runs."""
        used = dict.fromkeys(judge for (judge, _), label in labels.items() if label in self._judges)
        special = {"local": "Anyplay's local judge", IMPORTED: "the judge of the imported results"}
        checks = (metric for name, metric in all_metrics().items() if name in self._checks)
        return Methods(
            version("anyplay"),
            *counts,
            runs={key: _described(self._runs[key], self._seeds[key], names) for key in names if key in self._runs},
            judges=[special.get(judge) or citable_name(judge) for judge in used],
            pass_marks=", ".join(f"{metric.title} at least {100 * (metric.pass_mark or 0):g} %" for metric in checks),
            overridden=self._overridden,
            votes=len(votes),
            blind_votes=sum(vote.blind for vote in votes),
        )


def _described(run: Run, seeds: set[int], names: Mapping[str, str]) -> str:
    if run.revision == IMPORTED:
        return f"{citable_name(run.model)} (imported results)"
    facts = [_revision(run.revision)]
    facts += [words for name, (_, words) in settings_of(run).items() if words and name != "seed"]
    if run.seed is not None:
        facts.append(f"seed {run.seed}")
    elif len(seeds) > _SEEDS_LISTED:
        facts.append("a seed of its own for each reply")
    else:
        facts.append(f"{'seeds' if len(seeds) > 1 else 'seed'} {listed(sorted(seeds))}")
    if run.strategy:
        facts.append(f"strategy {run.strategy}")
    if run.history != OWN:
        source = "the references" if run.history == REFERENCES else names.get(run.history, "another run")
        facts.append(f"history held fixed to {source}")
    return f"{citable_name(run.model)} ({', '.join(facts)})"


def _revision(revision: str) -> str:
    if not revision:
        return "revision not recorded"
    if _COMMIT.fullmatch(revision):
        return f"revision {revision[:12]}"
    members = dict.fromkeys(map(citable_name, _MEMBER.split(revision)))  # a composite's revision names them
    return f"made of {listed(members)}" if " " in revision else f"revision {listed(members)}"
