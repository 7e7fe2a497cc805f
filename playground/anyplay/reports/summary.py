"""A report in sentences: who leads, and the methods."""

from collections import Counter

from anyplay.reports.report import Lead, Report
from anyplay.reports.series import MIN_SESSIONS
from anyplay_sessions.wording import count, listed

_UNLIKELY = 0.05


def lead_sentence(report: Report) -> str:
    """Who leads, whether that could be chance, and what was left out."""
    if not report.picked:
        return _standing(report)
    if not report.runs:
        return "All of these turns were picked for failing, so there are no means."
    return f"{_standing(report)} {_left_out(report)}"


def _left_out(report: Report) -> str:
    turns = count(sum(label.picked for label in report.grid_labels), "further turn")
    return f"The means leave out {turns} that a search picked for failing."


def _standing(report: Report) -> str:
    if not report.runs:
        return "There are no replies yet."
    if report.lead:
        return _by_verdicts(report, report.lead)
    rates = {key: own.overall for key, own in report.passes.items() if own.overall.mean_with_failures is not None}
    if sum(run.rating is not None for run in report.runs) > 1:
        return _by_votes(report)
    if not rates:
        if any(own.overall.total for own in report.passes.values()):
            return "No reply has passed or failed yet. Score the replies with a judge, or rate them yourself."
        return "No reply has a verdict yet. Give the turns an expectation, or rate the replies yourself."
    results = listed(
        f"{report.names[key]} passed {rate.passed:,} of {count(rate.scored + rate.failed + rate.unsupported, 'turn')}"
        for key, rate in rates.items()
    )
    return f"{results}. No two runs have a verdict on the same turn." if len(report.runs) > 1 else f"{results}."


def _by_verdicts(report: Report, lead: Lead) -> str:
    first, second = report.names[lead.run], report.names[lead.rival]
    shared = f"{lead.passed:,} of {count(lead.turns, 'shared turn')}"
    if lead.passed == lead.rival_passed:
        sentences = [f"{first} and {second} are level: each passed {shared}."]
    elif lead.passed < lead.rival_passed:
        sentences = ["No run leads: each is behind another on the turns that they share."]
    else:
        sentences = [f"{first} leads: it passed {shared}, against {lead.rival_passed:,} for {second}.", _chance(lead)]
    if lead.not_compared:
        sentences.append(f"{first} shares no verdict with {listed(map(report.names.get, lead.not_compared), 'or')}.")
    return " ".join(sentences)


def _chance(lead: Lead) -> str:
    if lead.p is None:
        return f"With only {count(lead.sessions, 'dialogue')}, that could be chance."
    p = "p < 0.001" if lead.p < 0.001 else f"p = {lead.p:.3f}"
    reading = "is unlikely to be" if lead.p < _UNLIKELY else "could be"
    return f"That {reading} chance ({p} over {count(lead.sessions, 'dialogue')})."


def _by_votes(report: Report) -> str:
    rated = sorted(((run.rating, run.run) for run in report.runs if run.rating), key=lambda pair: -pair[0].rating)
    (best, first), (next_best, second) = ((rating, report.names[key]) for rating, key in rated[:2])
    if best.rating == next_best.rating:
        return f"{first} and {second} are level in your votes."
    is_clear = best.interval and next_best.interval and best.interval[0] > next_best.interval[1]
    chance = "Their intervals are apart, so that is unlikely to be chance." if is_clear else "That could be chance."
    return f"{first} leads in your votes, rated {best.rating} against {next_best.rating} for {second}. {chance}"


def methods_paragraph(report: Report) -> str:
    """The models, revisions, seeds, judges and counts, with no key, address or path."""
    if not report.runs:
        return ""
    methods, statuses = report.methods, sum((Counter(run.statuses) for run in report.runs), Counter[str]())
    replies = listed(f"{number:,} {status}" for status, number in statuses.most_common())
    runs = [
        words if words.startswith(f"{report.names[key]} (") else f"{report.names[key]}, which is {words}"
        for key, words in methods.runs.items()
    ]
    sentences = [
        f"We evaluated {count(len(report.runs), 'run')} on {count(methods.turns, 'turn')} of "
        f"{count(methods.sessions, 'dialogue')} with Anyplay {methods.version}.",
        f"{'The runs are' if len(runs) > 1 else 'The run is'} {'; '.join(runs)}.",
        f"The replies ended as follows: {replies}.",
        f"Replies were judged by {listed(methods.judges)}." if methods.judges else "No judge model was used.",
    ]
    if report.picked:
        sentences.append(_left_out(report))
    if methods.overridden:
        sentences.append(
            f"On {methods.overridden:,} of the replies, our own rating or score replaces the computed one."
        )
    if rates := [own.overall for own in report.passes.values() if own.overall.total]:
        sentences += [
            f"A reply passes if it meets every check that its turn calls for ({methods.pass_marks}).",
            f"Of the {sum(rate.total for rate in rates):,} that called for a verdict, "
            f"{sum(rate.scored for rate in rates):,} got one, and "
            f"{sum(rate.unsure + rate.pending for rate in rates):,} could not be decided and enter no pass rate.",
            "Each mean leaves out failed and unsupported turns, and is also given with them counted as 0.",
        ]
    if any(rate.interval for rate in rates):
        sentences.append(
            f"Intervals are at 95 %, take the dialogue as their unit, and need {MIN_SESSIONS} dialogues: "
            "Wilson's on the effective sample size for pass rates, and a bootstrap over dialogues for other means."
        )
    if report.lead and report.lead.p is not None:
        sentences.append("The lead was tested on shared turns by an exact two-sided sign-flip test over dialogues.")
    if corrected := next((row for row in report.corrections if row.mean is not None), None):
        sentences.append(
            f"We rated {corrected.ratings:,} randomly drawn replies with their scores hidden. The automatic verdict "
            f"agreed on {corrected.agreed:,} of the {corrected.compared:,} that it decided, and corrected pass rates "
            "come from these ratings by PPI++, with errors clustered by dialogue."
        )
    if methods.votes:
        sentences.append(
            f"Bradley-Terry ratings come from {count(methods.votes, 'vote')}, {methods.blind_votes:,} of them blind."
        )
    return " ".join(sentences)
