"""`anyplay score`, `override` and `report`."""

import json
from contextlib import closing
from pathlib import Path
from typing import get_args

import click
from msgspec import to_builtins

from anyplay.cli.output import json_option, print_session, run_option, say, say_json
from anyplay.cli.running import jobs_option, judge_option, open_engine, report_unscored, run, yes_option
from anyplay.config import library_folder, read_config
from anyplay.reports.leaderboard import build_report
from anyplay.reports.report import Report
from anyplay.reports.summary import lead_sentence, methods_paragraph
from anyplay.reports.table_formats import TableFormat, formatted
from anyplay.reports.tables import named_tables
from anyplay.scoring.models import NO_JUDGE
from anyplay_sessions.dialogue import Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.samples import paths_of
from anyplay_sessions.metrics import USER_VERDICT, scale
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, listed

_VERDICTS = {"pass": "1", "fail": "0", "none": "none"}
_ON_REQUEST = ("pass-rates", "grid", "imug-domains", "imug-turns")  # they are long, or repeat another


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@jobs_option
@judge_option
@yes_option
@json_option
def score(session_ids: tuple[str, ...], jobs: int | None, judge: str | None, yes: bool, as_json: bool) -> int:
    """Score stored replies again. Default: those of all sessions."""

    async def work() -> None:
        engine.rescore(turns)
        await engine.scorer.wait()

    with open_engine(judge, yes=yes, jobs=jobs) as engine:
        library = engine.library
        paths = (path for key in library.session_ids(session_ids) for path in paths_of(library, key))
        ids = dict.fromkeys(key for path in paths for key in library.path_ids(path.session_id, path.head_id))
        turns = [turn for turn in library.turns(list(ids)) if turn.replies]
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
    The METRIC `verdict` takes pass or fail.
    """
    top = scale(metric := metric.lower())
    if metric == USER_VERDICT:
        if value.lower() not in _VERDICTS:
            raise BadInput(f"“{value}” is not a verdict. Give pass, fail or none.")
        value = _VERDICTS[value.lower()]
    try:
        share = None if value.lower() == "none" else float(value) / top
    except ValueError:
        share = -1
    if share is not None and not 0 <= share <= 1:
        raise BadInput(f"“{value}” is not a score. Give a number from 0 to {top}, or none.")
    with open_engine(NO_JUDGE, yes=False) as engine:
        library, reply = engine.library, engine.library.reply(reply_id)
        engine.scorer.override(reply, metric, share, encodable(note))
        print_session(library, reply.session_id, as_json)


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--judge",
    help="Whose scores go into IMUG's and UniM's tables. Default: the configured judge's, else the only one's.",
)
@run_option
@click.option("--table", metavar="NAME", help="Print only this table, such as leaderboard, grid, imug or unim.")
@click.option(
    "--format", "kind", type=click.Choice(get_args(TableFormat), case_sensitive=False), help="The form of that table."
)
@click.option("--methods", is_flag=True, help="Print only a paragraph for a paper's methods.")
@click.option("--out", type=click.Path(path_type=Path), help="A folder to write IMUG's summary.json into.")
@json_option
def report(
    session_ids: tuple[str, ...],
    judge: str | None,
    runs: tuple[str, ...],
    table: str | None,
    kind: TableFormat | None,
    methods: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Say who leads, and print the leaderboard, pass rates, scores, and IMUG-Bench's and UniM's tables."""
    if sum((table is not None, methods, as_json)) > 1:
        raise BadInput("Give only one of --table, --methods and --json.")
    if kind and table is None:
        raise BadInput("--format is for one table. Name it, as in --table leaderboard.")
    folder = library_folder()
    with closing(Library(folder)) as library:
        if table is not None and table not in (names := named_tables(build_report(library, [], NO_JUDGE))):
            raise BadInput(f"There is no table “{table}”. Use {listed(names, 'or')}.")
        keys = library.session_ids(session_ids)
        if judge not in (None, NO_JUDGE, *(judges := library.judges(keys))):
            raise BadInput(f"{judge} has judged none of these replies. Their judges: {', '.join(judges) or 'none'}.")
        usual = read_config(folder).judge
        whole = build_report(
            library, keys, judge or (judges[0] if judges and usual == NO_JUDGE else usual), run_ids=runs
        )
    if out:
        _write_summary(whole, out)
    if as_json:
        say_json(to_builtins(whole) | {"summary": lead_sentence(whole), "methods_paragraph": methods_paragraph(whole)})
    elif table:
        if not (chosen := named_tables(whole)[table]).rows:
            say(f"These replies have nothing for the table “{table}”.", err=True)
        say((formatted(chosen, kind) if kind else "\n".join(chosen.lines())).strip("\n"))
    elif not whole.grid_names:
        say("There are no replies to report on. Play a turn first; `anyplay runs` shows which runs are hidden.")
    elif methods:
        say(methods_paragraph(whole))
    else:
        shown = [each for name, each in named_tables(whole).items() if each.rows and name not in _ON_REQUEST]
        say("\n".join([lead_sentence(whole), *(line for each in shown for line in each.lines())]))


def _write_summary(whole: Report, out: Path) -> None:
    try:
        out.expanduser().mkdir(parents=True, exist_ok=True)
        with (out.expanduser() / "summary.json").open("x", encoding="utf-8") as file:
            json.dump(to_builtins(whole.imug), file, indent=2, ensure_ascii=False)
    except OSError as error:
        raise BadInput(
            f"{out / 'summary.json'} cannot be written ({error.strerror}). Choose another folder."
        ) from error
