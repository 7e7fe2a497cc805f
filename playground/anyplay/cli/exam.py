"""`anyplay judge` with no file: the built-in exam."""

from collections.abc import Sequence
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from anyplay.cli.output import say, say_json
from anyplay.cli.running import Ticker, open_engine, run
from anyplay.engine.examining import Exam
from anyplay.reports.exam_tables import exam_tables
from anyplay.scoring.exam.results import SECTIONS
from anyplay_sessions.errors import AnyplayError, BadInput

_OUTCOMES = {True: "right", False: "wrong", None: "cannot tell"}


def examine(
    judge: str | None, sections: Sequence[str], save: Path | None, *, with_cases: bool, yes: bool, as_json: bool
) -> int:
    if save and not save.parent.is_dir():
        raise BadInput(f"There is no folder {save.parent}. Create it, or save elsewhere.")
    ticker, loading = Ticker(), Ticker(quiet=True)

    def show_progress(title: str, done: int, total: int) -> None:
        ticker.tick("", f"{title}: {done} of {total} cases in all", done / total)

    with open_engine(judge, yes=yes) as engine:
        exam = Exam(engine, engine.config.judge, sections or tuple(SECTIONS), show_progress)
        if not (known := run(engine, lambda: exam.run(loading.hear))):
            raise click.Abort
    result = replace(known, sections={name: known.sections[name] for name in exam.cases})
    if as_json:
        found = msgspec.to_builtins(result)
        for name, section in result.sections.items():
            found["sections"][name]["weak"] = section.all.is_weak
            if with_cases:
                found["sections"][name]["cases"] = msgspec.to_builtins(exam.cases[name])
        say_json(found)
    elif result.sections:
        for name, cases in exam.cases.items() if with_cases else ():
            for case in cases:
                say(f"{name}, {_OUTCOMES[case.right]}: {' '.join(case.case.split())}  {case.reason}".rstrip())
        say("\n".join(line for table in exam_tables(result) for line in table.lines()))
    for remark in exam.remarks:
        say(remark, err=True)
    if save:
        try:
            save.write_bytes(msgspec.json.format(msgspec.json.encode(known), indent=1) + b"\n")
        except OSError as error:
            raise AnyplayError(f"{save} could not be written ({error.strerror}). Save it elsewhere.") from error
    return int(len(exam.cases) < len(set(exam.sections)))
