"""The library: a SQLite database beside a folder of media."""

import sys

# sqlite-utils imports pandas and NumPy if it finds them, for column types that the store has no use for.
# That would be half of the program's start, so they are hidden from it.
_hidden = [name for name in ("pandas", "numpy") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    import sqlite_utils  # noqa: F401
finally:
    for _name in _hidden:
        del sys.modules[_name]
