"""The libraries that speed.py measures on."""

import json
import random
from contextlib import closing

from PIL import Image

from anyplay.scoring.instant import instant_scores
from anyplay_sessions.dialogue import Expectation, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Media, Text, text_of
from anyplay_sessions.store.library import Library
from support.benchmarks import WORDS

DICE = random.Random(0)


def words(number):
    return " ".join(DICE.choices(WORDS, k=number))


def photo(path):
    tiles = Image.frombytes("RGB", (12, 9), DICE.randbytes(324))
    tiles.resize((1024, 768), Image.Resampling.BICUBIC).save(path, quality=85)
    return path


def answer(library, turn, parts, model="scripted:all"):
    prompt = turn.prompt
    reply = Reply(new_id(), prompt.session_id, prompt.id, Run(model), "auto", 0, now(), Status.COMPLETE, parts)
    library.save_reply(reply)
    library.add_scores(reply.id, instant_scores(turn, reply))


def long_session(home, length):
    """Markdown replies, every fifth with one of 200 photos. `turns.json` holds the same for the peer."""
    with closing(Library(home)) as library, library.atomic():
        photos = [take_in(library.files, photo(library.scratch / "photo.jpg")) for _ in range(200)]
        key, prompt_id = library.create_session("Long", Setup(("scripted:all",))).id, None
        for number in range(length):
            prompt_id = library.add_prompt(key, prompt_id, (Text(f"Turn {number}: {words(14)}"),), "auto").id
            library.set_expectation(prompt_id, Expectation({}))
            text = Text(f"**{words(3)}** {words(40)}\n\n- {words(8)}\n- `{words(2)}` end of {number}")
            answer(library, library.turn(prompt_id), (*[photos[number // 5 % 200]] * (number % 5 == 4), text))
        turns = [
            [
                text_of(turn.prompt.parts),
                text_of(parts),
                [str(library.files.path(p.file)) for p in parts if isinstance(p, Media)],
            ]
            for turn in library.path(key)
            for parts in [turn.replies[0].parts]
        ]
    (home / "turns.json").write_text(json.dumps(turns))
    return key


def many_sessions(home, turns):
    """Five turns each. "needle" is in one turn of a thousand, and "ancient" in all of the oldest tenth."""
    with closing(Library(home)) as library, library.atomic():
        for number in range(turns):
            if number % 5 == 0:
                key, prompt_id = library.create_session(words(5), Setup()).id, None
            text = words(15) + " needle" * (number % 1000 == 0) + " ancient" * (number < turns // 10)
            prompt_id = library.add_prompt(key, prompt_id, (Text(text),), "auto").id
            answer(library, library.turn(prompt_id), (Text(words(40)),), "m")


def answer_all(home, models=("scripted:all",), pictures=1):
    """Each model's replies: a letter for each question, and one of so many photos for each drawing."""
    with closing(Library(home)) as library, library.atomic():
        drawn = [take_in(library.files, photo(library.scratch / "drawn.jpg")) for _ in range(pictures)]
        for turn in (turn for key in library.session_ids() for turn in library.path(key)):
            for model in models:
                part = DICE.choice(drawn) if turn.prompt.mode == "image" else Text(DICE.choice("ABC"))
                answer(library, turn, (part,), model)
