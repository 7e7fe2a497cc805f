"""Chat logs, and sessions that are stored without a model."""

import base64
from pathlib import Path

from anyplay_sessions.dialogue import Record, Reply, Run, Setup, Status, Vote, new_id, now
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text


def chat(*contents, **fields):
    """The contents alternate between the user and the assistant, unless one is a whole message."""
    roles = ("user", "assistant")
    messages = [
        each if isinstance(each, dict) else {"role": roles[place % 2], "content": each}
        for place, each in enumerate(contents)
    ]
    return {"messages": messages, **fields}


def sharegpt(*values, **fields):
    return {"conversations": [{"from": ("human", "gpt")[n % 2], "value": v} for n, v in enumerate(values)], **fields}


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def parts_of(library, items):
    items = items if isinstance(items, list) else [items]
    files = (take_in(library.files, item) if isinstance(item, Path) else item for item in items)
    return tuple(Text(item) if isinstance(item, str) else item for item in files)


def ask(library, items, after=None, expectation=None, system_prompt=""):
    key = after.session_id if after else library.create_session("Title", Setup(system_prompt=system_prompt)).id
    prompt = library.add_prompt(key, after and after.id, parts_of(library, items), "auto")
    if expectation:
        library.set_expectation(prompt.id, expectation)
    return prompt


def answer(library, prompt, items, model="m", saw=(), status=Status.COMPLETE, **fields):
    parts = parts_of(library, items)
    reply = Reply(new_id(), prompt.session_id, prompt.id, Run(model), "auto", 1, now(), status, parts, **fields)
    system_prompt = library.session(prompt.session_id).setup.system_prompt
    library.save_reply(reply, Record(tuple(each.id for each in saw), system_prompt))
    return reply


def vote(library, a, b, outcome="a"):
    library.save_vote(Vote(a.prompt_id, a.id, b.id, outcome, True, now()))
