"""Puts played dialogues straight into a library, with no model."""

from msgspec.structs import replace

from anyplay.scoring.instant import score_again
from anyplay_sessions.dialogue import Candidate, Record, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.parts import Text


def played(library, *turns, title="Title", **labels):
    """Each turn is an expectation and, by model, a text, a part or a status. Returns the turns."""
    key, prompt, saw = library.create_session(title, Setup()).id, None, []
    for number, (expectation, replies) in enumerate(turns, 1):
        prompt = library.add_prompt(key, prompt, (Text(f"Question {number}"),), "auto").id
        library.set_expectation(prompt, expectation)
        for model, said in replies.items():
            reply = Reply(new_id(), key, prompt, Run(model), "auto", 1, now(), Status.COMPLETE)
            if said == "unreached":
                reply = replace(reply, status=Status.FAILED, unreached=True)
            elif isinstance(said, Status):
                reply = replace(reply, status=said, refusal="input" if said is Status.UNSUPPORTED else "")
            else:
                reply = replace(reply, parts=(Text(said) if isinstance(said, str) else said,))
            library.save_reply(reply, Record(tuple(own for name, own in saw if name == model)))
            saw.append((model, reply.id))
        score_again(library, prompt)
    if labels:
        library.save_candidate(Candidate(new_id(), key, title, prompt, labels=labels))
    return library.path(key)
