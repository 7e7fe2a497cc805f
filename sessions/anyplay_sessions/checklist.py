"""The checklist of a candidate: what each benchmark's export would lack, and flags such as duplicates."""

from anyplay_sessions.dialogue import Candidate
from anyplay_sessions.formats.export import FORMATS, dry_run
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed, shorten


def checklist(library: Library, candidate: Candidate) -> dict[str, list[str]]:
    """The lines of the checklist, by heading. A format with no lines is ready."""
    found = {
        FORMATS[kind].title: dry_run(library, candidate, kind).lines(with_sessions=False) for kind in ("imug", "unim")
    }
    easy, path = library.easy_prompts(candidate.session_id), library.path_ids(candidate.session_id, candidate.head_id)
    numbers = [number for number, key in enumerate(path, 1) if key in easy]
    twins = [f"“{shorten(library.session(key).title, 50)}” ({key})" for key in library.twins(candidate.head_id)[:5]]
    flags = [f"The same prompts are in {listed(twins)}."] if twins else []
    if numbers:
        flags.append(f"Every model passes turn {listed(numbers)}, which so tells none apart.")
    return found | ({"Flags": flags} if flags else {})
