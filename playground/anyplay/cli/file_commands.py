"""`anyplay quality` and `judge`, which score files without keeping them."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from anyplay.cli.exam import examine
from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.running import Ticker, judge_option, open_engine, run, yes_option
from anyplay.scoring.exam.results import SECTIONS
from anyplay.scoring.judges.base import Judge
from anyplay.scoring.metrics.quality import quality_of
from anyplay.scoring.models import NO_JUDGE
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.media import intake, limits, text_files
from anyplay_sessions.metrics import SC_PASS_MARK
from anyplay_sessions.parts import Text
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable

_TRUTHS = dict.fromkeys(["true", "yes", "1", "1.0"], True) | dict.fromkeys(["false", "no", "0", "0.0"], False)


@click.command()
@click.argument("names", metavar="FILE...", nargs=-1, required=True)
@judge_option
@yes_option
@json_option
def quality(names: tuple[str, ...], judge: str | None, yes: bool, as_json: bool) -> int:
    """Give UniM's generation quality of files, and flags for their faults. Code and documents need a judge."""
    if missing := [name for name in names if not Path(name).expanduser().is_file()]:
        raise BadInput(f"{missing[0]} is not a file. Check the path.")
    found: dict[str, dict[str, Any]] = {}

    async def work() -> bool:
        resources, rater = await engine.scorer.equip(engine.config.judge, Ticker().hear)
        resources = replace(resources, files=MediaFiles(engine.library.scratch))
        for name in names:
            try:
                part = await asyncio.to_thread(intake.take_in, resources.files, Path(name).expanduser())
                item = await quality_of(resources, rater, part)
                found[name] = {
                    "gq": item.value,
                    "flags": item.flags,
                    "marks": [item.mark] if item.mark else [],
                    "reason": item.reason,
                }
            except (AnyplayError, ModelError) as error:
                damaged = isinstance(error, BadInput) and any(word in str(error) for word in ("is damaged", "is empty"))
                found[name] = {"gq": None, "flags": ["broken"] if damaged else [], "marks": [], "error": str(error)}
        return True

    with open_engine(judge, yes=yes) as engine:
        if not run(engine, work):
            raise click.Abort
    if as_json:
        say_json(found)
    for name, result in found.items():
        if "error" in result:
            say(f"{name}: not scored. {result['error']}", err=True)
        elif not as_json:
            value = "not scored" if result["gq"] is None else f"{result['gq']:.3f}"
            say(f"{name}: {', '.join([value, *result['marks'], *result['flags']])}  {result['reason']}".rstrip())
    return int(any("error" in result for result in found.values()))


@click.command("judge")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@judge_option
@click.option("--section", "sections", type=click.Choice(list(SECTIONS)), multiple=True, help="Only this; repeat it.")
@click.option("--cases", "with_cases", is_flag=True, help="Also print each case of the exam, with the judge's reason.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Write the judge's exam result here.")
@yes_option
@json_option
def judge(
    file: Path | None,
    judge: str | None,
    sections: tuple[str, ...],
    with_cases: bool,
    save: Path | None,
    yes: bool,
    as_json: bool,
) -> int:
    """Examine a judge on built-in cases, or give its SC for a FILE.

    FILE is JSON Lines of question, reference and response. Rows with `acceptable` also give the agreement.
    """
    if file is None:
        return examine(judge, sections, save, with_cases=with_cases, yes=yes, as_json=as_json)
    if sections or with_cases or save:
        raise BadInput("--section, --cases and --save belong to the built-in exam. Leave them out, or the file.")
    lines, values, agreed = _lines(file), list[float | None](), list[bool]()

    async def work() -> bool:
        _, rater = await engine.scorer.equip(engine.config.judge, Ticker().hear)
        assert rater
        for number, line in lines:
            try:
                value, acceptable = await _judge_row(rater, line)
                agreed.extend([] if acceptable is None else [(value >= SC_PASS_MARK) == acceptable])
                values.append(value)
            except (AnyplayError, ModelError) as error:
                say(f"{file}, line {number}: not scored. {error}", err=True)
                values.append(None)
            if not as_json and values[-1] is not None:
                say(f"line {number}: {values[-1]:.3f}")
        return True

    with open_engine(judge, yes=yes) as engine:
        if engine.config.judge == NO_JUDGE:
            raise BadInput("This command needs a judge. Pass --judge local, or a model.")
        if not run(engine, work):
            raise click.Abort
    verdict = {"agreement": round(fmean(agreed), 4), "compared": len(agreed)} if agreed else {}
    if as_json:
        say_json({"judge": engine.config.judge, "sc": values} | verdict)
    elif agreed:
        say(f"{engine.config.judge} agrees with {sum(agreed)} of {len(agreed)} verdicts ({100 * fmean(agreed):.1f} %).")
    return int(None in values)


def _lines(file: Path) -> list[tuple[int, str]]:
    if file.stat().st_size > limits.TEXT_BYTES:
        raise BadInput(f"{file} is over the limit of {limits.TEXT_BYTES // 10**6} MB. Split it.")
    text = text_files.decode(file.read_bytes()) or ""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not any(line.lstrip().startswith("{") and line.rstrip().endswith("}") for _, line in lines):
        raise BadInput(f"{file} is not JSON Lines. Give one object a line, with question, reference and response.")
    return lines


async def _judge_row(judge: Judge, line: str) -> tuple[float, bool | None]:
    try:
        row = json.loads(line)
        fields = [row.get("question") or "", row["reference"], row["response"]]
    except (ValueError, KeyError, AttributeError, RecursionError) as error:
        raise BadInput(f"It is not a JSON object with a reference and a response ({error}).") from error
    if not all(isinstance(field, str | int | float) for field in fields) or not str(fields[1]).strip():
        raise BadInput("Its question, reference and response must be text, and the reference not empty.")
    label = row.get("acceptable")
    if label is not None and str(label).strip().lower() not in _TRUTHS:
        raise BadInput(f"Its `acceptable` is {json.dumps(label)}. Write true or false.")
    question, reference, response = (encodable(str(field)) for field in fields)
    verdict = await judge.correctness(question, (Text(reference),), (Text(response),))
    if verdict.value is None:
        raise AnyplayError(verdict.reason)
    return round(verdict.value, 4), _TRUTHS.get(str(label).strip().lower())
