"""`anyplay score`, `override` and `report`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from anyplay.cli.output import json_option, print_session, say, say_json
from anyplay.cli.running import judge_option, open_engine, report_unscored, run, yes_option
from anyplay.config import library_folder, read_config
from anyplay.reports import imug, unim
from anyplay.reports.entries import entries
from anyplay.scoring.models import NO_JUDGE
from anyplay_sessions.dialogue import Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.metrics import scale, title
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, encodable


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@judge_option
@yes_option
@json_option
def score(session_ids: tuple[str, ...], judge: str | None, yes: bool, as_json: bool) -> int:
    """Score stored replies again. Default: those of all sessions."""

    async def work() -> None:
        engine.rescore(turns)
        await engine.scorer.wait()

    with open_engine(judge, yes=yes) as engine:
        library = engine.library
        keys = dict.fromkeys(session_ids or [session.id for session in reversed(library.sessions())])
        turns = [turn for key in keys for turn in library.path(key)]
        run(engine, work)
        turns = [library.turn(turn.prompt.id) for turn in turns]
        failures = report_unscored(engine, turns)
    replies = sum(
        reply.status is Status.COMPLETE and reply.id not in turn.awaiting for turn in turns for reply in turn.replies
    )
    if as_json:
        say_json({"judge": engine.config.judge, "replies": replies, "not_scored": failures})
    else:
        say(f"Scored {replies} {'reply' if replies == 1 else 'replies'} with the judge {engine.config.judge}.")
    return int(failures > 0)


@click.command()
@click.argument("reply_id", metavar="REPLY")
@click.argument("metric")
@click.argument("value")
@click.option("--note", default="", help="Why.")
@json_option
def override(reply_id: str, metric: str, value: str, note: str, as_json: bool) -> None:
    """Put your own score in place of one. The original stays.

    VALUE is from 0 to 1, or from 0 to 5 for point_1, point_2 and so on; `none` withdraws an override.
    """
    top = scale(metric := metric.lower())
    try:
        share = None if value.lower() == "none" else float(value) / top
    except ValueError:
        share = -1
    if share is not None and not 0 <= share <= 1:
        raise BadInput(f"“{value}” is not a score. Give a number from 0 to {top}, or none.")
    with open_engine(NO_JUDGE, yes=False) as engine:
        library, reply = engine.library, engine.library.reply(reply_id)
        engine.scorer.override(reply, metric, share, encodable(note))
        print_session(library.files, library.session(reply.session_id), library.path(reply.session_id), as_json)


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--judge", help="Whose verdicts go into IMUG's summary. Default: the configured judge's, else the only one's."
)
@click.option("--out", type=click.Path(path_type=Path), help="A folder to write IMUG's summary.json into.")
@json_option
def report(session_ids: tuple[str, ...], judge: str | None, out: Path | None, as_json: bool) -> None:
    """Print tables by run: UniM's, IMUG-Bench's, and how often each judge agreed with you."""
    folder = library_folder()
    with closing(Library(folder)) as library:
        found = list(entries(library, session_ids))
    judges = sorted({name for entry in found for name in entry.computed if name})
    if judge not in (None, NO_JUDGE, *judges):
        raise BadInput(f"{judge} has judged none of these replies. Their judges: {', '.join(judges) or 'none'}.")
    usual = read_config(folder).judge
    summary = imug.summary(found, judge or (usual if usual in judges or not judges else judges[0]))
    whole = {"runs": unim.run_tables(found), "imug": summary, "agreement": unim.agreement(found)}
    if out:
        try:
            out.expanduser().mkdir(parents=True, exist_ok=True)
            with (out.expanduser() / "summary.json").open("x", encoding="utf-8") as file:
                json.dump(summary, file, indent=2, ensure_ascii=False)
        except OSError as error:
            raise BadInput(
                f"{out / 'summary.json'} cannot be written ({error.strerror}). Choose another folder."
            ) from error
    if as_json:
        say_json(whole)
    else:
        say("\n".join(_lines(whole)).strip() or "There are no replies to report on. Play a turn first.")


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def _lines(whole: dict[str, Any]) -> list[str]:
    lines = []
    for table in whole["runs"]:
        tallies = "; ".join(", ".join(f"{n} {name}" for name, n in table[key].items()) for key in ("statuses", "modes"))
        lines += [
            f"\n{table['model']} (run {table['run']}): {count(table['turns'], 'turn')}; {tallies}",
            f"  Supporting rate {_percent(table['supporting_rate'])}",
            f"  {'Metric':<17}{'Absolute':>9}{'95 % interval':>16}{'Relative':>10}{'Scored':>10}  Judge",
        ]
        for row in table["metrics"]:
            ends = " to ".join(map(_percent, row["interval"] or [None]))
            notes = ", ".join([row["judge"] or "none", *row["marks"]])
            figures = f"{_percent(row['mean']):>9}{ends:>16}{_percent(row['relative']):>10}"
            lines.append(f"  {title(row['metric']):<17}{figures}{row['scored']:>6}/{row['total']:<3}  {notes}")
    for name, model in whole["imug"]["models"].items():
        lines += [
            f"\nIMUG-Bench, {name}, judge {whole['imug']['judge']}",
            f"  {'':<28}{'All':>18}{'Text':>18}{'Image':>18}",
        ]
        turns = {f"Turn {number}": cells for number, cells in model["by_turn"].items()}
        for group, cells in ({"Overall": model["overall"]} | model["by_class"] | model["by_domain"] | turns).items():
            shown = (f"{'-' if c['mean'] is None else c['mean']} ({c['count']}/{c['total']})" for c in cells.values())
            lines.append(f"  {group:<28}" + "".join(f"{cell:>18}" for cell in shown))
    lines += ["\nAgreement with your overrides"] * bool(whole["agreement"])
    return lines + [
        f"  {r['judge']}, {title(r['metric'])}: {r['agreed']} of {r['compared']}" for r in whole["agreement"]
    ]
