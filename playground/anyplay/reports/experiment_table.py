"""The experiments on a failed reply as a table."""

from collections.abc import Sequence

from anyplay.engine.explaining.experiments import Experiment
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.verdicts import Verdict
from anyplay_sessions.wording import shorten


def experiment_table(experiments: Sequence[Experiment]) -> TextTable:
    rows = []
    for each in experiments:
        if each.trials:
            counts = [str(each.count(verdict)) for verdict in (Verdict.PASS, Verdict.FAIL, Verdict.UNSURE)]
            typical = next((trial for trial in each.trials if trial.verdict is each.outcome), each.trials[0])
            rows.append([each.title.capitalize(), *counts, shorten(typical.words or typical.reason, 60)])
    return TextTable("Experiments", ["Played again", "Passes", "Fails", "Cannot tell", "One of its replies"], rows)
