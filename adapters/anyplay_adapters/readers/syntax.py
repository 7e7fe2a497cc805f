"""Whether code parses, without running it. Beyond Python, JSON and TOML, only brackets are checked."""

import ast
import json
import tomllib
import warnings

_BRACKETED = ("c", "cpp", "c++", "csharp", "css", "go", "java", "javascript", "js", "rust", "sql", "ts", "typescript")


def syntax_error(code: str, language: str) -> str:
    """Empty if it parses, or if the language cannot be checked."""
    try:
        match language.lower():
            case "python" | "py" | "python3":
                with warnings.catch_warnings(action="ignore"):
                    ast.parse(code)
            case "json":
                json.loads(code)
            case "toml":
                tomllib.loads(code)
            case name if name in _BRACKETED:
                return _unmatched_bracket(code, name)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error) or "it is nested too deeply"
    return ""


def _unmatched_bracket(code: str, language: str) -> str:
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, Literal

    tokens = get_lexer_by_name(language).get_tokens(code)
    expected = []
    for sign in "".join(text for kind, text in tokens if kind[:1] not in (Comment, Literal)):
        if sign in "([{":
            expected.append(")]}"["([{".index(sign)])
        elif sign in ")]}" and (not expected or expected.pop() != sign):
            return f"a {sign} closes nothing"
    return f"a {expected[-1]} is missing" if expected else ""
