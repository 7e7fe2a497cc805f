"""Writes a folder that `datasets.load_dataset` opens: one row a turn, with media by relative path."""

import json
from typing import Any

from anyplay_sessions.dialogue import Reply, Turn, written_links
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.metrics import cautions, in_order, self_referenced
from anyplay_sessions.parts import Code, Damaged, Media, Parts, modality_of, without_reasoning

_PART = dict.fromkeys(("modality", "text", "language", "path"), "string")
_SCORE = {"metric": "string", "value": "float64", "judge": "string", "notes": "string"}
_REPLY = {**dict.fromkeys(("model", "run", "status", "mode", "error"), "string"), "parts": [_PART], "scores": [_SCORE]}
# Declared, since a column that is empty in the first rows would otherwise get no type.
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("sample", "title", "labels", "system_prompt"), "string"),
    "turn": "int64",
    "mode": "string",
    "prompt": [_PART],
    "wanted": [{"modality": "string", "count": "int64"}],
    "reference": [_PART],
    **dict.fromkeys(("reference_by", "answer"), "string"),
    "dynamic_from": ["int64"],
    "points": ["string"],
    **dict.fromkeys(("points_by", "links", "grid"), "string"),
    "replies": [_REPLY],
}
_CARD = """---
configs: [{{"config_name": "default", "data_files": [{{"split": "test", "path": "turns.jsonl"}}]}}]
dataset_info: {{"features": {features}}}
---

"""


def _features(columns: dict[str, Any]) -> list[dict[str, Any]]:
    def listing(inner: Any) -> Any:
        return _features(inner) if isinstance(inner, dict) else inner

    return [
        {"name": name, **({"list": listing(kind[0])} if isinstance(kind, list) else {"dtype": kind})}
        for name, kind in columns.items()
    ]


def write(job: ExportJob) -> None:
    job.target.write("README.md", _CARD.format(features=json.dumps(_features(_COLUMNS))))
    job.target.write("turns.jsonl", "", more=True)
    for sample in job.samples(for_benchmark=True):
        for number, turn in enumerate(sample.turns, 1):
            job.target.append("turns.jsonl", _row(job, sample, number, turn))
            job.report.exported += 1


def _row(job: ExportJob, sample: Sample, number: int, turn: Turn) -> dict[str, Any]:
    def written(parts: Parts) -> list[dict[str, Any]]:
        rows = []
        for part in (part for part in without_reasoning(parts) if not isinstance(part, Damaged)):
            row = dict.fromkeys(_PART) | {"modality": modality_of(part)}
            if not isinstance(part, Media):
                row |= {"text": part.text, "language": part.language if isinstance(part, Code) else None}
            elif job.library.files.has(part.file):
                row["path"] = job.target.place(f"media/{part.file}", job.library.files.path(part.file))
            else:
                job.report.lacks(sample, number, "A file that is missing from the library. Its path is null.")
            rows.append(row)
        return rows

    def answered(reply: Reply) -> dict[str, Any]:
        scores, own = turn.scores[reply.id], self_referenced(expectation, reply.run.model)
        kept = [scores[name] for name in in_order(scores) if name not in own]
        rows = [dict(zip(_SCORE, (s.metric, s.value, s.judge, cautions(s)), strict=True)) for s in kept]
        values = (reply.run.model, reply.run.id, reply.status, reply.mode, reply.error, written(reply.parts), rows)
        return dict(zip(_REPLY, values, strict=True))

    expectation, earlier = turn.expectation, [each.prompt.id for each in sample.turns[: number - 1]]
    wanted = expectation.wanted_counts()
    return {
        "sample": sample.id,
        "title": sample.name,
        "labels": json.dumps(sample.labels, ensure_ascii=False),
        "system_prompt": sample.system_prompt,
        "turn": number,
        "mode": turn.prompt.mode,
        "prompt": written(turn.prompt.parts),
        "wanted": None if wanted is None else [{"modality": name, "count": n} for name, n in wanted.items()],
        "reference": written(expectation.reference),
        "reference_by": expectation.reference_from and expectation.reference_from.model,
        "answer": expectation.answer,
        "dynamic_from": [earlier.index(key) + 1 for key in expectation.dynamic_from if key in earlier],
        "points": expectation.points,
        "points_by": expectation.points_from and expectation.points_from.model,
        "links": written_links(expectation.links, earlier),
        "grid": expectation.grid,
        "replies": [answered(reply) for reply in turn.counted().values()],
    }
