"""The COHERENCE probe: builds its items, and imports and exports the benchmark's files."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Literal
from urllib.parse import unquote

from markdown_it import MarkdownIt
from msgspec import Struct

from anyplay.probes import items, starters
from anyplay.probes.base import Material, OwnMaterial, Probe
from anyplay.probes.coherence_scores import partial_match, read_order, summarise
from anyplay.probes.findings import Findings
from anyplay.probes.items import COHERENCE, FindMedia, MediaRenamer, item_labels, probe_labels
from anyplay.probes.states import failure_of
from anyplay_sessions.dialogue import Expectation, Sampling, digest
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.import_formats import ImportFormat
from anyplay_sessions.formats.importer import Answer, Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.media_paths import take_named
from anyplay_sessions.formats.samples import ExportJob
from anyplay_sessions.media import documents, intake
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.parts import Code, Media, Modality, Part, Parts, Text, answer_of, as_written, images_in, text_of
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, shorten

_GAP = "[IMAGE_PLACEHOLDER]"
_PUBLISHED_SAMPLING = Sampling(temperature=0.6, max_tokens=12_000)
_OWN_SAMPLING = Sampling(temperature=0, max_tokens=300)
_HTML_IMAGE = re.compile(r"""(?i)<img\b[^>]*?\bsrc=["']([^"'>]+)["'][^>]*>""")


class _ArticlePiece(Struct):
    type: Literal["text", "image"]
    content: str = ""
    image_path: str = ""


class _ArticleRecord(Struct):
    data_id: str | int
    answer: list[int]
    dataset_type: str = "unlabelled"
    title: str | None = None
    content: list[_ArticlePiece] = []
    raw_output: str | None = None


def read_markdown(files: MediaFiles, path: Path) -> tuple[str, Parts]:
    """An article's title and parts. The pictures' descriptions are dropped, as they would give the answer away."""
    checked = intake.check(path)
    if checked.format not in ("md", "txt"):
        raise BadInput(f"{checked.name} is no Markdown file. Give an article with its pictures as ![](picture.png).")
    parts: list[Part] = []
    title, is_heading = "", False
    markdown = _HTML_IMAGE.sub(r"![](<\1>)", documents.read_text(path))
    for block in MarkdownIt("commonmark", {"html": False}).parse(markdown):
        if is_heading and not (title or parts):
            title = block.content
        elif block.type in ("inline", "fence", "code_block"):
            for token in block.children or [block]:
                if token.type != "image":
                    parts.append(Text("\n" if token.type.endswith("break") else token.content))
                    continue
                picture = take_named(files, Modality.IMAGE, unquote(str(token.attrs["src"])), (path.parent, ""))
                if isinstance(picture, Media) and picture.missing:
                    raise BadInput(f"The picture {picture.name} cannot be used. It must lie in the article's folder.")
                parts.append(picture)
            parts.append(Text("\n"))
        is_heading = block.type == "heading_open"
    return title or encodable(path.stem), tuple(parts)


def own_item(title: str, article: Parts, domain: str = "own") -> Dialogue:
    """An item made of the article. Its shuffle is seeded by the article, and never leaves all pictures in place."""
    pictures = images_in(article)
    if len({picture.file for picture in pictures} - {""}) < max(2, len(pictures)):
        raise BadInput("COHERENCE needs an article with two or more pictures, all different.")
    key = digest([picture.file for picture in pictures], [as_written(part) for part in article])
    shuffler, order = random.Random(key), list(range(len(pictures)))
    while order == sorted(order):
        shuffler.shuffle(order)
    content: list[Fields] = []
    shuffled = enumerate(pictures[index] for index in order)
    for part in article:
        if part in pictures:
            number, picture = next(shuffled)
            content.append({"type": "image", "id": number, "image_path": picture.file})
        elif content and content[-1]["type"] == "text":
            content[-1]["content"] += as_written(part)
        else:
            content.append({"type": "text", "content": as_written(part)})
    record: Fields = {"data_id": key, "url_id": key, "dataset_type": domain, "title": title, "content": content}
    record |= {"num_placeholders": len(order), "answer": [order.index(gap) for gap in range(len(order))]}
    return _dialogue(record, lambda modality, name: next(each for each in pictures if each.file == name), _OWN_SAMPLING)


def _dialogue(record: Fields, find: FindMedia, sampling: Sampling) -> Dialogue:
    item, media = shaped(record, _ArticleRecord), MediaRenamer(find)
    pictures = [media(Modality.IMAGE, piece.image_path) for piece in item.content if piece.type == "image"]
    size = len(item.answer)
    if sorted(item.answer) != list(range(size)) or not size or (item.content and len(pictures) != size):
        raise BadInput("Its `answer` must name each of its images once, counting from 0. Correct it.")
    lines = (_GAP if piece.type == "image" else piece.content.strip().replace(_GAP, "") for piece in item.content)
    task = (
        f"The pictures of this article were taken out and shuffled. Each {_GAP} is a gap where one stood. "
        f"There are {size} gaps and {size} pictures.\n\nTitle: {item.title or ''}\n"
    )
    parts: list[Part] = [Text(task + "\n".join(filter(None, lines)) + "\n\nThe pictures:")]
    for number, picture in enumerate(pictures):
        parts += [Text(f"\nImage {number}: "), picture]
    if not item.content:
        parts.append(Media(Modality.IMAGE, "", "The article", 0, missing="A result file does not hold it."))
    rules = (
        "\n\nUse each picture once. Reason first if you need to. On the last line, give the numbers of the pictures "
        f"in the order of the gaps: exactly {size} integers, between square brackets and separated by commas."
    )
    labels = item_labels(COHERENCE, domain=item.dataset_type, answer=item.answer, results_only=not item.content)
    tasks = [Task((*parts, Text(rules)), Expectation({}), record if item.content else {}, "text", media.files)]
    title = f"COHERENCE · {shorten(item.title or str(item.data_id), 60)}"
    asked = [item.answer, bool(item.content)]
    return Dialogue(COHERENCE, _identity(item), title, asked, tasks, labels, sampling=sampling)


def _identity(item: _ArticleRecord) -> str:
    return json.dumps([COHERENCE, item.dataset_type, str(item.data_id)])


def is_record(fields: Fields) -> bool:
    return fields.keys() >= {"data_id", "answer"} and bool(fields.keys() & {"content", "raw_output"})


def is_result(path: Path, fields: Fields) -> bool:
    return "raw_output" in fields


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    top = path.parent.parent if path.parent.name in ("jsonl", "benchmark_data") else path.parent

    def find(modality: Modality, name: str) -> Media | Code:
        return take_named(importer.files, modality, name, (top, "images/"), (path.parent, ""))

    for line, fields, _ in entries:
        with importer.at(path, line):
            item = shaped(fields, _ArticleRecord)
            if not is_result(path, fields):
                importer.add(_dialogue(fields, find, _PUBLISHED_SAMPLING))
                continue
            known = next(importer.paths(_identity(item)), None)
            turns = known or importer.library.path(importer.add(_dialogue(fields, find, _PUBLISHED_SAMPLING)))
            failed = "The call failed." if item.raw_output is None else None
            error = encodable(str(fields.get("api_error") or "")) or failed
            model, parts = importer.model or encodable(path.parent.name), (Text(item.raw_output or ""),)
            importer.answer(turns[0], Answer(model, parts, ImportedRecord(COHERENCE, json.dumps(fields)), error))


def write(job: ExportJob) -> None:
    marks = defaultdict(list)
    for sample in items.export_items(job, COHERENCE):
        turn, labels = sample.turns[0], probe_labels(sample, COHERENCE)
        record, domain, answer = sample.record(turn.prompt.id, COHERENCE), safe_name(labels["domain"]), labels["answer"]
        pictures = [piece for piece in record.get("content", ()) if piece["type"] == "image"]
        for piece in pictures:
            piece["image_path"] = items.export_file(job, sample, turn, piece.get("image_path", ""), "images/")
        if record:
            job.target.append(f"jsonl/{domain}.jsonl", record)
        for reply in (reply for reply in turn.counted().values() if not failure_of(reply)):
            order = read_order(answer_of(reply.parts))
            given = {"prompt": text_of(turn.prompt.parts), "images": [piece["image_path"] for piece in pictures]}
            row = {key: record.get(key) for key in ("dataset_type", "data_id", "url_id", "title", "answer")}
            row |= {"prediction": order, "raw_input": given, "model_input": job.record(reply.id).given}
            row |= {"raw_output": answer_of(reply.parts), "exact_correct": order == answer}
            row |= {"partial_score": partial_match(order, answer), "partial_metric": "kendall_tau_0_1"}
            name = f"results/{job.names[reply.run.id]}/{domain}_api_eval.jsonl"
            job.target.append(name, sample.record(reply.id, COHERENCE) or row)
            marks[name].append((order == answer, partial_match(order, answer)))
        job.report.exported += 1
    for name, own in marks.items():
        exact, partial = zip(*own, strict=True)
        summary = {"total": len(own), "exact_correct": sum(exact), "exact_accuracy": fmean(exact)}
        job.target.write(f"{name}.summary.json", json.dumps(summary | {"partial_accuracy": fmean(partial)}, indent=2))


class Coherence(Probe):
    """The probe that has a model put an article's shuffled pictures back in order."""

    name, title, question = COHERENCE, "COHERENCE", "Can it put shuffled pictures back into an article?"
    about = "An article's pictures are shuffled, and the model says which belongs in which gap."
    about_starter_set = "Four short articles with drawn pictures."
    own_material, own_suffixes = OwnMaterial.ARTICLE, (".md", ".markdown", ".txt")
    import_formats = (ImportFormat(is_record, read, is_result),)
    export_format = items.probe_format(title, write)

    async def build(self, material: Material) -> list[Dialogue]:
        if material.path:
            return [own_item(*read_markdown(self._library.files, material.path.expanduser()))]
        if material.reply_id:
            reply = self._library.reply(material.reply_id)
            return [own_item(self._library.session(reply.session_id).title, reply.parts)]
        return [own_item(title, parts, domain) for domain, title, parts in starters.articles(self._library)]

    def summarise(self, library: Library) -> Findings:
        return summarise(self._samples(library))
