"""AnyGPT's and MIO's prompts against their authors', and the reading of their replies."""

import json
import re
from itertools import groupby

import pytest

from anyplay_adapters.models.anygpt import dialect as anygpt
from anyplay_adapters.models.mio import dialect as mio
from anyplay_adapters.models.native.spans import Heard, MarkupIds, ReplyReader, Span
from anyplay_adapters.models.native.vocabulary import Token, Vocabulary
from support import tiny_native

LLAMA_2_PIECES = 32000


def cases(shared, name, key):
    found = json.loads((shared / "parity" / name).read_text())[key]
    assert found
    return found


def items(dialect, part):
    kinds = {kind.name: kind for kind in dialect.MARKUP.kinds}
    if "text" in part:
        return [part["text"] if part["type"] == "text" else Heard(part["text"])]
    if part["type"] in ("image", "video"):
        return [Span(kinds["image"], [codes]) for codes in part.get("frames") or [part["codes"]]]
    return [Span(kinds[part["type"]], part["codes"])]


def turns(dialect, case):
    return [[item for part in turn["parts"] for item in items(dialect, part)] for turn in case["turns"]]


def vocabulary_of(folder, dialect):
    (tiny_native.anygpt_tokenizer if dialect is anygpt else tiny_native.mio_tokenizer)(folder)
    return Vocabulary(folder / "tokenizer.model", folder, dialect.MARKUP.needed())


def test_anygpt_prompts(shared, tmp_path):
    """Text ids need Llama 2's tokenizer. Without it, the added ids are compared, and where text stands between them."""
    vocabulary, prompts = vocabulary_of(tmp_path, anygpt), []
    for case in cases(shared, "anygpt/prompts.json", "chat"):
        begun = anygpt.opening([kind for kind in anygpt.MARKUP.kinds if kind.name == case.get("force")])
        begun = [[case["reply_prefix"], *begun[0]]] if "reply_prefix" in case else begun
        prompts.append((case, anygpt.chat_prompt("", turns(anygpt, case) + begun)))
    for case in cases(shared, "anygpt/prompts.json", "base"):
        prompts.append((case, anygpt.base_prompt(case["instruction"], items(anygpt, case["input"]))))

    def outline(ids, text_size):
        return [id for id, _ in groupby(id - text_size if id >= text_size else "text" for id in ids)]

    for case, pieces in prompts:
        assert "".join(map(str, pieces)) == case["prompt"], case["name"]
        ids = [vocabulary.start, *vocabulary.encode(pieces)]
        assert outline(ids, vocabulary.text_size) == outline(case["input_ids"], LLAMA_2_PIECES), case["name"]


def test_mio_prompts(shared):
    for case in cases(shared, "mio/prompts.json", "chat"):
        system = {"std": mio.STANDARD, "voice": mio.VOICE}.get(case["mode"]) or [case["system"]]
        pieces = mio.prompt(system, turns(mio, case), 4 if case.get("assistant_speech") == "all_layers" else 1)
        assert "".join(map(str, pieces)) == case["prompt"], case["name"]


@pytest.mark.parametrize(("name", "dialect"), [("anygpt", anygpt), ("mio", mio)])
def test_replies_are_read_in_order_even_when_malformed(shared, tmp_path, name, dialect):
    lexicon = MarkupIds(dialect.MARKUP, vocabulary := vocabulary_of(tmp_path, dialect))
    for case in cases(shared, f"{name}/replies.json", "cases"):
        words = filter(None, re.split(r"(<[^<> ]+>|\[\w+\])", case["raw"]))
        ids = vocabulary.encode(Token(word) if word in vocabulary.ids else word for word in words)
        reader, segments = ReplyReader(lexicon), []
        for kind, group in groupby([*(item for id in ids for item in reader.push(id)), *reader.finish()], type):
            if kind is Span:
                for span in group:
                    codes = span.codes[0] if span.kind.name == "image" else span.codes
                    segments.append({"type": span.kind.name, "codes": codes, "closed": span.closed})
            else:
                text = "".join(getattr(item, "text", item) for item in group)
                segments.append({"type": "transcript" if kind is Heard else "text", "text": text})
        assert segments == case["segments"], case["name"]
