"""Writes a dataset for Inspect, one sample a turn, with a task file that evaluates it."""

from collections.abc import Sequence

from anyplay_sessions.formats.chat_paths import ChatPaths, Exchange, data_url, pieces
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.samples import ExportJob
from anyplay_sessions.parts import Media, Modality, answer_of

_MODALITIES = (Modality.IMAGE, Modality.AUDIO, Modality.VIDEO, Modality.DOCUMENT)
_VIDEO_FORMATS = ("mp4", "mov")
_IMPORTS = """\
import re
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ContentText
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, model_graded_qa, scorer, stderr


def samples(*kinds):
    dataset = json_dataset(str(Path(__file__).with_name("dataset.jsonl")))
    return dataset.filter(lambda sample: sample.metadata["scored_by"] in kinds)
"""
_CHOICE_TASK = '''

@scorer(metrics=[accuracy(), stderr()])
def letters():
    async def score(state, target):
        reply = state.output.completion
        found = re.match(r"\\W*([A-G]+(?:(?:[ ,;]|and)+[A-G])*+)(?![\\w']| +\\w)", reply)
        is_right = found and set(re.findall("[A-G]", found[1])) == set(re.findall("[A-G]", target.text))
        return Score(value=CORRECT if is_right else INCORRECT, answer=reply)

    return score


@task
def choice():
    """The multiple-choice turns. A reply is right if it opens with just the right letters."""
    dataset = samples("answer")
    for sample in dataset:
        sample.input[-1].content.append(ContentText(text="\\nReply with only the letters of the right options."))
    return Task(dataset, scorer=letters())
'''
_GRADED_TASK = '''

@task
def graded():
    """The turns with a reference or evaluation points, as judged by the model in the role `grader`."""
    return Task(samples("reference", "points"), scorer=model_graded_qa(include_history=True))
'''


def write(job: ExportJob) -> None:
    job.target.write("dataset.jsonl", "", more=True)
    kinds = set()
    for sample in job.samples(for_benchmark=True):
        paths = ChatPaths(job, sample, _MODALITIES)
        askable = []
        for dialogue in paths.histories():
            if why := paths.why_not_askable(dialogue) or _unplayable_video(dialogue):
                job.report.drop_turn(sample, dialogue[-1].number, why)
                continue
            paths.note_history(dialogue)
            askable.append((dialogue, *_target(paths, dialogue[-1])))
        for dialogue, kind, target in reversed(askable):  # an import then finds the shorter ones within the longest
            metadata = paths.metadata(dialogue) | {"scored_by": kind, "labels": sample.labels}
            record = {"id": f"{sample.id}-{dialogue[-1].number}", "input": _input(paths, dialogue), "target": target}
            job.target.append("dataset.jsonl", record | {"metadata": metadata})
            job.report.exported += 1
            kinds.add(kind)
    # Inspect refuses a task with no samples.
    choice, graded = _CHOICE_TASK if "answer" in kinds else "", _GRADED_TASK if kinds & {"reference", "points"} else ""
    if choice or graded:
        job.target.write("task.py", _IMPORTS + choice + graded)


def _unplayable_video(dialogue: Sequence[Exchange]) -> str:
    for part in (part for exchange in dialogue for part in exchange.turn.prompt.parts + exchange.answer):
        if isinstance(part, Media) and part.modality is Modality.VIDEO and part.format not in _VIDEO_FORMATS:
            return f"Inspect takes no {part.format.upper()} video. Attach it as MP4."
    return ""


def _target(paths: ChatPaths, exchange: Exchange) -> tuple[str, str | list[str]]:
    """What scores the turn, and its text."""
    expectation = exchange.turn.expectation
    targets: dict[str, str | list[str]] = {
        "answer": expectation.answer,
        "reference": answer_of(expectation.reference).strip(),
        "points": list(expectation.points),
    }
    kinds = [kind for kind, target in targets.items() if target]
    if set(expectation.wanted_counts() or ()) - {Modality.CODE} or expectation.grid:
        paths.leave_out(exchange.number, "The expectation of media, as Inspect's scorers read only a reply's text.")
        kinds = [kind for kind in kinds if kind == "answer"]
    elif not kinds:
        paths.job.report.lacks(paths.sample, exchange.number, "An answer, a reference or evaluation points.")
    for kind in kinds[1:]:
        paths.leave_out(exchange.number, f"The {kind}, as a sample has one target.")
    return (kinds[0], targets[kinds[0]]) if kinds else ("", "")


def _input(paths: ChatPaths, dialogue: Sequence[Exchange]) -> list[Fields]:
    def part(piece: str | Media, role: str) -> Fields:
        if isinstance(piece, str):
            return {"type": "text", "text": piece}
        path, kind = paths.file(piece), piece.modality.value
        assert path
        # Inspect resolves relative paths only in the user's messages.
        written = {"type": kind, kind: paths.place(piece) if role == "user" else data_url(path)}
        return written | {"format": path.suffix[1:]} if kind in ("audio", "video") else written

    system_prompt = paths.sample.system_prompt
    messages: list[Fields] = [{"role": "system", "content": system_prompt}] if system_prompt else []
    for exchange in dialogue:
        for role, parts in (("user", exchange.turn.prompt.parts), ("assistant", exchange.answer)):
            if parts:
                messages.append({"role": role, "content": [part(piece, role) for piece in pieces(parts)]})
    return messages
