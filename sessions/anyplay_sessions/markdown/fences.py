"""What a code part's opening fence says besides the code."""

import re

from anyplay_sessions.parts import Code

_OPENING = re.compile(r"(?P<before>[^\r\n]*?)(?:`{3,}|~{3,})(?P<info>[^\r\n]*)")


def caption(code: Code) -> str:
    """The words on the line of the opening fence: a list's number, the language, and whatever follows it."""
    found = _OPENING.match(code.written.lstrip())
    if not found:
        return code.language
    return " ".join([*re.findall(r"\d+[.)]", found["before"]), *found["info"].split()])


def out_of_list(text: str, after: Code) -> str:
    """The text after code that stood in a list, less the list's indentation, which alone would make it code too."""
    found = _OPENING.match(after.written.lstrip("\r\n"))
    if not found or not found["before"]:
        return text
    indented = re.match(r"(?:[ \t][^\n]*\n?|\r?\n)*", text)
    end = indented.end() if indented else 0
    return re.sub(rf"(?m)^[ \t]{{1,{len(found['before'])}}}", "", text[:end]) + text[end:]
