"""Whether code parses, for the languages that Python can check without running anything."""

import ast
import json
import tomllib
import warnings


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
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error) or "it is nested too deeply"
    return ""
