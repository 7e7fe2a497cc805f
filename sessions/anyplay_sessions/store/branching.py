"""Edits a prompt by starting a branch."""

from collections.abc import Mapping

from msgspec.structs import replace

from anyplay_sessions.dialogue import Draft, Expectation, Prompt
from anyplay_sessions.store.library import Library


def branch(library: Library, prompt_id: str, draft: Draft) -> Prompt:
    """The draft takes the prompt's place on a new current path, with copies of the later prompts, unanswered."""
    with library.atomic():
        old = library.turn(prompt_id).prompt
        path = library.path_ids(old.session_id)
        later = library.turns(path[path.index(old.id) + 1 :] if old.id in path else [])
        copies: dict[str, str] = {}
        prompts: list[Prompt] = []
        drafts = {old.id: draft} | {t.prompt.id: Draft(t.prompt.parts, t.expectation, t.prompt.mode) for t in later}
        for key, each in drafts.items():
            parent = prompts[-1].id if prompts else old.parent_id
            prompts.append(library.add_prompt(old.session_id, parent, each.parts, each.mode))
            copies[key] = prompts[-1].id
            if (expectation := each.expectation) != Expectation():
                library.set_expectation(copies[key], relinked(expectation, copies))
        return prompts[0]


def relinked(expectation: Expectation, new_ids: Mapping[str, str]) -> Expectation:
    """The expectation with other ids for the prompts that it refers to."""
    links = tuple(replace(link, prompt_id=new_ids.get(link.prompt_id, link.prompt_id)) for link in expectation.links)
    return replace(expectation, links=links, dynamic_from=tuple(new_ids.get(i, i) for i in expectation.dynamic_from))
