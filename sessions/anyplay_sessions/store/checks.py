"""Checks that an imported session is consistent: that its ids, references and values are valid."""

import re
from datetime import datetime

from anyplay_sessions.dialogue import ANY_MODE, MAX_SEED
from anyplay_sessions.errors import BadInput
from anyplay_sessions.labels import read_labels
from anyplay_sessions.store.bundles import Bundle
from anyplay_sessions.store.records import are_consistent


def require_consistent(bundle: Bundle) -> None:
    key, prompts = bundle.session.id, set[str]()
    in_order = True
    for prompt in bundle.prompts:
        in_order &= prompt.id not in prompts and (prompt.parent_id is None or prompt.parent_id in prompts)
        prompts.add(prompt.id)
    replies = [reply for reply, _ in bundle.replies]
    answered = {reply.id: reply.prompt_id for reply in replies}
    owned = bundle.owned()
    ids = [key, *(each.id for each in owned)]
    versions = [(each.prompt_id, each.version) for each in bundle.expectations]
    heads = [candidate.head_id for candidate in bundle.candidates]
    if bundle.session.head_id is not None:
        heads.append(bundle.session.head_id)
    numbers = [*(reply.seed for reply in replies), *(version for _, version in versions)]
    numbers += [each.score.expectation_version or 0 for each in bundle.scores]
    checks = {
        "a prompt stands before its parent": in_order,
        "an id is odd or repeated": len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w-]{1,64}", i) for i in ids),
        "a row names another session": all(each.session_id == key for each in owned),
        "a row names no prompt of it": prompts >= {*heads, *answered.values(), *(name for name, _ in versions)},
        "an expectation's version is repeated": len(set(versions)) == len(versions),
        "a mode is unknown": all(each.mode in ANY_MODE for each in bundle.prompts),
        "a seed or version is out of range": all(0 <= number <= MAX_SEED for number in numbers),
        "a score names no reply of it": all(each.reply_id in answered for each in bundle.scores),
        "a score is not from 0 to 1": all(0 <= (each.score.value or 0) <= 1 for each in bundle.scores),
        "a vote names no replies to one prompt": all(
            answered.get(vote.a) == answered.get(vote.b) == vote.prompt_id for vote in bundle.votes
        ),
        "a vote is repeated": len({(vote.a, vote.b) for vote in bundle.votes}) == len(bundle.votes),
        "a record builds on none before it": are_consistent(bundle.replies),
        "a source has no owner": bundle.sources.keys() <= set(ids),
        "its time is no date": _is_time(bundle.session.updated_at),
    }
    if faults := [fault for fault, holds in checks.items() if not holds]:
        raise BadInput(f"The session does not hold together: {faults[0]}. Export it again.")
    for candidate in bundle.candidates:
        read_labels(candidate.labels)


def _is_time(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text).astimezone())
    except (ValueError, OverflowError):
        return False
