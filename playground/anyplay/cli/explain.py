"""`anyplay explain`: why a reply failed."""

from typing import Any

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.running import Ticker, judge_option, open_engine, run, yes_option
from anyplay.engine.explaining import experiments
from anyplay.engine.explaining.keeping import FAILING, PASSING, keep, shorter_dialogues
from anyplay.reports.experiment_table import experiment_table


@click.command()
@click.argument("reply_id", metavar="REPLY")
@judge_option
@click.option(
    "--keep",
    "wanted",
    type=click.Choice([FAILING, PASSING]),
    multiple=True,
    help="Keep as a candidate the shortest dialogue that still fails, or the one without the turns to blame.",
)
@yes_option
@json_option
def explain(reply_id: str, judge: str | None, wanted: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Find out why a reply failed: try other seeds, references as its history, and fewer earlier turns."""
    loading = Ticker(quiet=True)

    async def work() -> experiments.Explanation:
        return await experiments.explain(
            engine, reply_id, lambda title, _: say(f"{title}…", err=True), lambda doing: loading.tick("", doing, None)
        )

    with open_engine(judge, yes=yes) as engine:
        if not (found := run(engine, work)):
            raise click.Abort
        shorter, kept, remarks = shorter_dialogues(found), {}, list(found.remarks)
        for which in dict.fromkeys(wanted):
            if which in shorter:
                candidate, more = keep(engine.library, found, which)
                kept[which] = candidate.session_id
                remarks += more
            else:
                remarks.append(f"The experiments found no shorter {which} dialogue to keep.")
    if as_json:
        tried = [_experiment_json(each) for each in found.experiments]
        conclusion = {"cause": found.cause, "turns": found.turns, "summary": found.summary, "needless": found.needless}
        say_json(conclusion | {"experiments": tried, "remarks": remarks, "kept": kept})
        return
    say("\n".join([found.summary, *remarks, *experiment_table(found.experiments).lines()]))
    for which, turns in shorter.items():
        dialogue = f"the {which} dialogue without {experiments.named(turns)}"
        say(f"Kept {dialogue} as session {kept[which]}." if which in kept else f"`--keep {which}` keeps {dialogue}.")


def _experiment_json(experiment: experiments.Experiment) -> dict[str, Any]:
    trials = [{"seed": t.seed, "verdict": t.verdict, "reason": t.reason, "text": t.words} for t in experiment.trials]
    condition = experiment.condition
    return {"left_out": sorted(condition.left_out), "references": sorted(condition.with_references), "trials": trials}
