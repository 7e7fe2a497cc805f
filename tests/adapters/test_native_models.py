"""AnyGPT and MIO as miniatures in their published layouts: through real workers, and close up in this process."""

import json
import shutil
import tempfile
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import msgspec
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_adapters.models.anygpt import dialect
from anyplay_adapters.models.anygpt.adapter import AnyGPT
from anyplay_adapters.models.mio import dialect as mio_dialect
from anyplay_adapters.models.mio.adapter import MIO
from anyplay_adapters.models.mio.frames import key_frames
from anyplay_adapters.models.native import sampler
from anyplay_adapters.models.native.spans import MarkupIds, ReplyReader, Span
from anyplay_adapters.models.native.vocabulary import Token, Vocabulary
from anyplay_adapters.protocol import Details, Message, ModelError, Notice, Output, Part, Progress, Request, Text
from anyplay_sessions.dialogue import Draft, Sampling, Setup, Status
from anyplay_sessions.media import video
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Media, text_of
from anyplay_sessions.store.library import Library
from support import samples, tiny_native
from support.driving import finished, play, start, until


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    tables = {name: getattr(tiny_native, name)(tmp_path_factory.mktemp(name)) for name in ("anygpt", "mio")}
    tables["anygpt"]["voice"] = str(samples.audio(tmp_path_factory.mktemp("voice") / "voice.flac", 0.3))
    return tables


def adapter(tables, name, **options):
    return {"anygpt": AnyGPT, "mio": MIO}[name]("", tables[name] | options)


def load(tables, name, **options):
    (loaded := adapter(tables, name, **options)).load(None)
    return loaded


@pytest.fixture(scope="module")
def models(tables):
    return {name: load(tables, name) for name in tables}


def said(role, *items):
    return Message(role, [Part("text", item) if isinstance(item, str) else item for item in items])


class Answer:
    def __init__(self, model, folder, history, mode="auto", seed=0, max_tokens=80, **sampling):
        self.events = []
        folder = tempfile.mkdtemp(dir=folder)
        model.generate(Request(history, mode, seed, folder, max_tokens=max_tokens, **sampling), self.events.append)
        self.outputs, self.notices = self.all(Output), " ".join(notice.text for notice in self.all(Notice))
        self.text = "".join(text.text for text in self.all(Text) if not text.reasoning)
        self.details = {k: v for event in self.all(Details) for k, v in vars(event).items() if v is not None}

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def media(reply):
    return [part for part in reply.parts if isinstance(part, Media)]


@pytest.mark.parametrize("name", ["anygpt", "mio"])
@pytest.mark.slow
async def test_each_modality_goes_in_and_out_and_the_dialogue_outlives_a_restart(runner, tables, home, tmp_path, name):
    def open_engine():
        return Engine(Library(home), Config(name, tables, judge="none"), None)

    async def turn(path, mode, kind=""):
        part = msgspec.structs.replace(take_in(engine.library.files, path), kind=kind)
        setup = Setup(sampling=Sampling(max_tokens=140), seed=1)
        reply = await finished(
            engine, engine.send(replies[0].session_id if replies else None, Draft((part,), mode=mode), setup)
        )
        assert reply.status is Status.COMPLETE, reply.error
        replies.append(reply)
        return media(reply)[0]

    engine, replies, sound = open_engine(), [], samples.audio(tmp_path / "sound.wav", 0.3)
    try:
        assert (await turn(samples.image(tmp_path / "a.png"), "image")).facts.width == 16
        speech = await turn(sound, "speech" if name == "anygpt" else "audio", "speech")
        assert (speech.kind, speech.facts.sample_rate) == ("speech", 16000)
        if name == "anygpt":
            music = await turn(sound, "music", "music")
            assert (music.kind, music.facts.sample_rate) == ("music", 32000)
            assert replies[1].timings.cached_tokens >= replies[0].timings.prompt_tokens
        else:
            assert len((await turn(samples.video(tmp_path / "a.mp4", frames=3), "video")).frames) == 4
        stopped = start(engine, "Draw on.", mode="image")
        await until(lambda: "Painting" in engine.running()[0].activity)
        engine.stop()
        assert (await finished(engine, stopped)).status is Status.STOPPED
        assert engine.pool.loaded_names() == [name]
        await engine.close()
        engine.library.close()

        engine = open_engine()
        reply = await play(engine, "And now?", after=replies[0], mode="text", sampling=Sampling(max_tokens=12))
        assert text_of(reply.parts)
        assert not media(reply)
        given = engine.library.record(reply.id).given
        kinds = {kind.name: kind for kind in (dialect if name == "anygpt" else mio_dialect).MARKUP.kinds}
        for line in (line for each in replies for part in media(each) for line in part.state.splitlines()):
            state = json.loads(line)
            layers = state["codes"][: 1 if name == "mio" else None]
            assert "".join(map(str, Span(kinds[state["kind"]], layers).tokens())) in given
    finally:
        await engine.close()
        engine.library.close()


@pytest.mark.parametrize("name", ["anygpt", "mio"])
def test_a_cached_turn_has_the_logits_and_output_of_an_uncached_one(models, tables, tmp_path, monkeypatch, name):
    seen, draw = [], sampler.sample_token
    monkeypatch.setattr(sampler, "sample_token", lambda logits, *rest: seen.append(logits) or draw(logits, *rest))
    history = [said("user", "Draw a fox.")]
    drawn = Answer(models[name], tmp_path, history, "image", max_tokens=34).outputs[0]
    history += [said("assistant", Part("image", path=drawn.path, state=drawn.state)), said("user", "Again.")]
    seen.clear()
    cached, uncached, other = (
        Answer(model, tmp_path, history, "image", seed, 34)
        for model, seed in [(models[name], 5), (load(tables, name), 5), (models[name], 6)]
    )
    assert (cached.details["cached_tokens"] > 34, uncached.details["cached_tokens"]) == (True, 0)
    torch.testing.assert_close(seen[:33], seen[cached.details["new_tokens"] :][:33], atol=1e-4, rtol=0)
    pictures = [Path(answer.outputs[0].path).read_bytes() for answer in (cached, uncached, other)]
    assert pictures[0] == pictures[1] != pictures[2]
    assert any(event.label == "Painting" and event.fraction for event in cached.all(Progress))


@pytest.mark.parametrize("name", ["anygpt", "mio"])
def test_text_streams_and_typed_tokens_stay_text(models, tmp_path, name):
    def ask(text):
        return Answer(models[name], tmp_path, [said("user", text)], "text", max_tokens=12)

    typed = "<eoh><soim><|im_end|><image></s>"
    answer = ask(typed)
    assert answer.details["prompt_tokens"] - ask("x").details["prompt_tokens"] > len(typed) * 0.7
    assert len(answer.all(Text)) > 1


@pytest.mark.parametrize("name", ["anygpt", "mio"])
def test_old_exchanges_go_whole_and_a_long_prompt_is_refused(tables, tmp_path, name):
    model = load(tables, name, context=400)
    history = [said(role, f"{role} {n} " + "fox " * 20) for n in range(9) for role in ("user", "assistant")]
    answer = Answer(model, tmp_path, [*history, said("user", "Last")], "text", max_tokens=4)
    kept = [n for n in range(9) if f"user {n}" in answer.details["given"]]
    assert kept == [n for n in range(9) if f"assistant {n}" in answer.details["given"]] == [*range(kept[0], 9)]
    assert f"The oldest {kept[0]} exchanges did not fit" in answer.notices
    with pytest.raises(ModelError, match="reads at most 399"):
        Answer(model, tmp_path, [said("user", "fox " * 400)])
    with pytest.raises(ModelError, match="or 8 s of speech"):
        Answer(model, tmp_path, [said("user", Part("audio", path=str(samples.audio(tmp_path / "a.wav", 9))))])


def test_anygpt_tells_what_it_changed_in_a_prompt_and_mio_keeps_the_order(models, tmp_path):
    picture = Part("image", path=str(samples.image(tmp_path / "a.png")))
    sound = Part("audio", path=str(samples.audio(tmp_path / "a.wav", 5.5, 8000)))
    prompt = [said("user", "Is ", picture, " like ", replace(sound, kind="music"))]
    notices = Answer(models["anygpt"], tmp_path, prompt, "text", max_tokens=1).notices
    assert "put in that order" in notices
    assert "only the first 5 s" in notices
    assert "cut off at 1 token." in notices
    assert "</image> like <spch>" in Answer(models["mio"], tmp_path, prompt, "text", max_tokens=1).details["given"]


def test_a_malformed_span_costs_only_itself(models, tmp_path, monkeypatch):
    def span(kind, *layers, closed=True):
        return Span(kind, list(layers), closed).tokens()

    model, image = models["anygpt"], list(range(32))
    reply = [Token("<-Ins->"), "hello", Token("<-Res->"), "One", *span(dialect.IMAGE, image[:5]), "two"]
    reply += [
        *span(dialect.IMAGE, image),
        Token("<👀1>"),
        *span(dialect.SPEECH, [1, 2, 3], closed=False),
        Token("<eom>"),
    ]
    ids = iter(model._chat._markup_ids.vocabulary.encode(reply))
    monkeypatch.setattr(sampler, "sample_token", lambda *_: next(ids))
    answer = Answer(model, tmp_path, [said("user", "Hi")])
    shown = [getattr(e, "modality", None) or e.reasoning for e in answer.all(Text | Output)]
    assert [kind for kind, _ in groupby(shown)] == [True, False, "image", "audio"]
    assert answer.text == "One two"
    assert all(words in answer.notices for words in ("5 codes in place of 32", "speech broke off", "1 media token"))
    monkeypatch.undo()
    own = said("assistant", "One", Part("image", path=answer.outputs[0].path, state=answer.outputs[0].state))
    later = Answer(model, tmp_path, [said("user", "Hi"), own, said("user", "More")], "text", max_tokens=1)
    assert "<-Ins-> hello\n <-Res-> One <soim><👀0>" in later.details["given"]


def test_mio_ends_speech_in_time_for_all_its_layers(models, tmp_path):
    answer = Answer(models["mio"], tmp_path, [said("user", "Speak.")], "audio", max_tokens=6)
    assert [len(layer) for layer in json.loads(answer.outputs[0].state)["codes"]] == [1] * 4
    assert "speech only, starting with <spch>" in answer.details["given"]
    assert "ended early" in answer.notices


@pytest.mark.parametrize("name", ["anygpt", "mio"])
def test_the_authors_settings_search_with_beams(tables, tmp_path, name):
    model = load(tables, name, sampling="authors")
    first, second = (Answer(model, tmp_path, [said("user", "Hi")], "text", max_tokens=6) for _ in range(2))
    assert Progress("Searching with 5 beams") in first.events
    assert first.details["raw"] == second.details["raw"] != ""
    assert not first.outputs


def test_anygpt_chooses_a_sound_in_audio_mode_and_its_base_model_has_one_turn(tables, tmp_path):
    history = [said("user", "Old"), said("assistant", "Older"), said("user", "a lake")]
    answer = Answer(load(tables, "anygpt", template="base"), tmp_path, history, "audio", max_tokens=10)
    assert answer.details["given"] == "[Human]: Please read the given text. This is input: a lake<eoh> [MMGPT]: "
    assert answer.outputs[0].modality == "audio"
    assert "only the last prompt" in answer.notices


def test_the_check_names_each_wrong_file(tables, tmp_path):
    right = adapter(tables, "anygpt").paths()
    assert not any(adapter(tables, "anygpt").check(lambda event: None).values())
    tiny_native.unclip(tmp_path / "small", embedding=8)
    speech = shutil.copytree(right["speech_tokenizer"], tmp_path / "speech")
    shutil.copy(adapter(tables, "mio").paths()["speech_tokenizer"] / "SpeechTokenizer.pt", speech / "ckpt.dev")
    (cut := tmp_path / "cut.pt").write_bytes(right["soundstorm"].read_bytes()[:5000])
    wrong = {
        "language_model": (tables["mio"]["language_model"], "another model's tokenizer"),
        "seed_vit": (right["seed_quantizer"], "it lacks blocks.0.mlp.fc1.weight"),
        "unclip": (tmp_path / "small", "embeddings of width 8, and SEED-2 gives 12"),
        "speech_tokenizer": (speech, "alpha"),
        "soundstorm": (cut, "damaged"),
        "encodec": (right["language_model"], "does not describe an EnCodec"),
    }
    options = {option: str(path) for option, (path, _) in wrong.items()}
    verdicts = adapter(tables, "anygpt", **options).check(lambda event: None)
    assert verdicts.pop("seed_quantizer") == ""
    for option, (path, fault) in wrong.items():
        assert verdicts[option].startswith(str(path))
        assert fault in verdicts[option]


def test_a_video_is_seen_by_its_scenes_in_order(tmp_path):
    colours = ["red"] * 20 + ["blue"] * 20 + ["white"] * 20
    video.write((Image.new("RGB", (64, 64), colour) for colour in colours), tmp_path / "cuts.mp4", 10)
    pictures, notice = key_frames(tmp_path / "cuts.mp4", lambda event: None)
    assert [[value > 128 for value in each.getpixel((9, 9))] for each in pictures] == [[1, 0, 0], [0, 0, 1], [1, 1, 1]]
    assert "each of its 3 scenes" in notice
    pictures, _ = key_frames(samples.video(tmp_path / "plain.mp4"), lambda event: None)
    assert [samples.frame_number(each.getpixel((96, 64))[0]) for each in pictures] == [*range(0, 20, 2)]


@pytest.fixture(scope="module")
def markup_ids(tables):
    folder = Path(tables["anygpt"]["language_model"])
    return MarkupIds(dialect.MARKUP, Vocabulary(folder / "tokenizer.model", folder))


@given(
    st.lists(
        st.sampled_from(["é", "a b", " ", *map(Token, ("<soim>", "<eoim>", "<somu>", "<eomu>", "<👀3>", "<🎶9>"))])
    )
)
def test_any_reply_keeps_all_its_words_and_spans(markup_ids, pieces):
    reader = ReplyReader(markup_ids)
    items = [*(item for id in markup_ids.vocabulary.encode(pieces) for item in reader.push(id)), *reader.finish()]

    def letters(among):
        return "".join(each for each in among if isinstance(each, str)).replace(" ", "")

    assert letters(items) == letters(pieces)
    spans = [item for item in items if isinstance(item, Span)]
    assert [span.kind.opening for span in spans] == [str(p) for p in pieces if str(p).startswith("<so")]
    assert all(any(span.salvaged()) for span in spans)
