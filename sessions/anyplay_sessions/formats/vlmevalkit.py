"""Writes and reads VLMEvalKit's tables of multiple-choice questions."""

import base64
import csv
import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase

from anyplay_sessions.dialogue import Expectation, checked_answer, digest
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.chat_paths import ChatPaths, Exchange, pieces
from anyplay_sessions.formats.chat_reader import take
from anyplay_sessions.formats.chat_records import Attachment
from anyplay_sessions.formats.importer import Dialogue, Importer, Task
from anyplay_sessions.formats.json_records import MAX_RECORD_CHARACTERS, Fields, JsonRecord
from anyplay_sessions.formats.samples import ExportJob
from anyplay_sessions.media import text_files
from anyplay_sessions.parts import Media, Modality, Parts, Text
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.wording import shorten

FORMAT = "vlmevalkit"
_LETTERS = "ABCDEFG"
_COLUMNS = ("index", "question", "hint", *_LETTERS, "answer", "category", "anyplay_prompt")
_MARK = r"(?:[(（]([A-Z])[)）]|([A-Z])(?:[.:](?=\s|[^\W\d])(?![A-Z]\.)|[.](?=\d)|[)：、．]))"
_MARKS = (re.compile(rf"(?m)^[ \t]*(?:[-*] )?{_MARK}"), re.compile(rf"(?<![A-Za-z0-9]){_MARK}"))
_FORMULA = re.compile(r"[=+\-@＝＋－＠]")
# pandas, which reads the table, would take these for numbers, truth values or empty cells.
_NOT_TEXT = re.compile(r"(?i)[-+]?(?:[\d.]+(?:e[-+]?\d+)?|inf|infinity|nan)|true|false|none|null|#?n/?a|<na>")
_NO_BREAK_SPACE = "\xa0"
_LONGEST_INDEX = 64  # an `image` up to this length is the index of the row that has the picture


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """The question without its options, and those by letter. Options that open lines win over those within one."""
    for pattern in _MARKS:
        runs: list[list[re.Match[str]]] = [[]]
        for mark in pattern.finditer(text):
            place = ascii_uppercase.index(mark[1] or mark[2])
            if place == 0:
                runs.append([mark])
            elif place == len(runs[-1]):
                runs[-1].append(mark)
        if len(marks := max(reversed(runs), key=len)) >= 2:
            last, _, after = text[marks[-1].end() :].lstrip().partition("\n")
            bodies = [text[mark.end() : following.start()] for mark, following in pairwise(marks)]
            options = dict(zip(ascii_uppercase, (body.strip() for body in (*bodies, last)), strict=False))
            return f"{text[: marks[0].start()].strip()}\n{after.strip()}".strip(), options
    return text, {}


def write(job: ExportJob) -> None:
    started = set()
    for sample in job.samples(for_benchmark=True):
        paths = ChatPaths(job, sample, (Modality.IMAGE,))
        for dialogue in paths.histories():
            if not dialogue[-1].turn.expectation.answer:
                paths.leave_out(dialogue[-1].number, "A turn with no multiple-choice answer.")
            elif row := _row(paths, dialogue):
                # VLMEvalKit passes over the rows that have no picture in a table that has some.
                name = "anyplay.tsv" if "image" in row else "anyplay_text.tsv"
                if name not in started:
                    started.add(name)
                    job.target.write(name, _line(row), more=True)
                job.target.write(name, _line(row.values()), more=True)
                job.report.exported += 1


def _line(cells: Iterable[str]) -> str:
    csv.writer(line := io.StringIO(), delimiter="\t").writerow(cells)
    return line.getvalue()


def _texts(dialogue: Sequence[Exchange]) -> tuple[list[str], list[Media]]:
    """Each message's text, and all files. Where there are several, the text says where each stood."""
    messages = [parts for exchange in dialogue for parts in (exchange.turn.prompt.parts, exchange.answer)][:-1]
    pictures = [part for parts in messages for part in parts if isinstance(part, Media)]
    marks = (f" [image {n}] " if len(pictures) > 1 or len(dialogue) > 1 else "\n" for n in range(1, len(pictures) + 1))
    texts = ["".join(p if isinstance(p, str) else next(marks) for p in pieces(parts)).strip() for parts in messages]
    return texts, pictures


def _row(paths: ChatPaths, dialogue: Sequence[Exchange]) -> dict[str, str]:
    """Empty if the turn does not fit."""
    sample, report, number, turn = paths.sample, paths.job.report, dialogue[-1].number, dialogue[-1].turn
    (*earlier, asked), pictures = _texts(dialogue)
    (question, options), right = split_options(asked), set(re.findall("[A-G]", turn.expectation.answer))
    if why := paths.why_not_askable(dialogue) or _why_no_choice(options, right):
        report.drop_turn(sample, number, why)
        return {}
    paths.note_history(dialogue)
    said = [f"{'Assistant' if place % 2 else 'User'}: {text}" for place, text in enumerate(earlier)]
    hint = "\n".join([sample.system_prompt, *said]).strip()
    category = sample.labels.get("imug_domain") or sample.labels.get("unim_domain") or "unlabelled"
    texts = [question or "Which option is right?", hint, *(options.get(letter, "") for letter in _LETTERS)]
    cells = [_as_text(text) for text in (*texts, right.pop(), str(category))]
    if any(cell.startswith("'") and not text.startswith("'") for cell, text in zip(cells, texts, strict=False)):
        paths.leave_out(number, "Text that a spreadsheet would take for a formula. It now starts with '.")
    row = dict(zip(_COLUMNS, (str(report.exported + 1), *cells, f"id-{turn.prompt.id}"), strict=True))
    if files := [path for path in map(paths.file, pictures) if path]:
        row["image"] = _one_or_list([base64.b64encode(path.read_bytes()).decode() for path in files])
        # VLMEvalKit keeps each picture under this name, and would take an earlier export's for a mere index.
        row["image_path"] = _one_or_list([f"{path.name[:32]}{path.suffix}" for path in files])
    return row


def _why_no_choice(options: dict[str, str], right: set[str]) -> str:
    if len(right) > 1:
        return "VLMEvalKit scores one right option, and it has several."
    if not right or not right <= options.keys() <= set(_LETTERS) or not all(options.values()):
        return "its prompt does not list options from A to at most G, as in “A. Yes B. No”, with the answer among them."
    return ""


def _as_text(text: str) -> str:
    text = text.replace("\0", "").strip()
    if _NOT_TEXT.fullmatch(text):
        return text + _NO_BREAK_SPACE
    return f"'{text}" if _FORMULA.match(text) else text


def _one_or_list(values: list[str]) -> str:
    return values[0] if len(values) == 1 else repr(values)


def records(path: Path) -> Generator[JsonRecord]:
    """The table's rows, by the names of its columns."""
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    try:
        with path.open("rb") as raw:
            encoding = text_files.encoding_of(raw.read(65536))
        with path.open(encoding=encoding or "utf-8", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", restval="", restkey="")
            names = [name.strip() for name in rows.fieldnames or ()]
            rows.fieldnames = [name.upper() if len(name) == 1 else name.lower() for name in names]
            yield from (JsonRecord(rows.line_num, row) for row in rows)
    except (OSError, UnicodeError, csv.Error) as error:
        raise BadInput(f"It cannot be read ({error}). Save it as UTF-8 with tabs between the cells.") from error


def is_row(fields: Fields) -> bool:
    return all(isinstance(fields.get(name), str) for name in ("index", "question", "A", "B"))


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    pictures: dict[str, Parts] = {}  # by the index of their row
    for line, fields, _ in entries:
        with importer.at(path, line):
            if fields.get(""):
                raise BadInput("It has more cells than there are columns. Put a text with tabs in double quotes.")
            row = {name: re.sub(rf"^'(?={_FORMULA.pattern})", "", str(cell).strip()) for name, cell in fields.items()}
            if not is_row(row):
                raise BadInput("It lacks one of `index`, `question`, `A` and `B`. Add it.")
            if any(row.values()):
                _add_row(importer, path, row, pictures)


def _add_row(importer: Importer, path: Path, row: dict[str, str], pictures: dict[str, Parts]) -> None:
    library, options = importer.library, {letter: row[letter] for letter in ascii_uppercase if row.get(letter)}
    expectation = Expectation(answer=checked_answer(row.get("answer", "")))
    with suppress(BadInput):  # it was not exported from this library
        turn = library.turn(row.get("anyplay_prompt", "").removeprefix("id-"))
        words = re.sub(r"\[image \d+\]", "", " ".join([row["question"], *options.values()])).split()
        text = _texts([Exchange(1, turn)])[0][0]
        if turn.expectation.answer.startswith(expectation.answer) and all(word in text for word in words):
            importer.outcome.sessions[turn.prompt.session_id] = None
            return
    image = row.get("image", "")
    if 0 < len(image) <= _LONGEST_INDEX:
        absent = Media(Modality.IMAGE, "", image, 0, missing="No earlier row has that index.")
        shown = pictures.get(image, (absent,))
    else:
        sources = [f"data:;base64,{data}" for data in _items(image)] or _items(row.get("image_path", ""))
        shown = tuple(take(importer, path.parent, Attachment(Modality.IMAGE, source)) for source in sources)
    pictures[row["index"]] = shown
    text = "\n".join([row.get("hint", ""), row["question"], *(f"{letter}. {each}" for letter, each in options.items())])
    labels = {"tags": [row["category"].lower()]} if row.get("category") else {}
    task, title = Task(tidy_prompt((*shown, Text(text.strip()))), expectation, {}), shorten(row["question"], 60)
    asked = [text, image or row.get("image_path")]
    importer.add(Dialogue(FORMAT, digest(FORMAT, row["index"]), f"{row['index']} · {title}", asked, [task], labels))


def _items(cell: str) -> list[str]:
    """A cell holds one value, or several as Python writes a list."""
    if cell.startswith("[") and cell.endswith("]"):
        return [item for _, item in re.findall(r"""(['"])(.*?)\1""", cell)]
    return [cell] if cell else []
