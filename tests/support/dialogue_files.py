"""Small dialogue files."""

from anyplay.exchange import import_path

EXAMPLE = """\
dialogues:
  - id: count-${thing}
    tags: [counting]
    vary: [{thing: apples}, {thing: boats}]
    turns:
      - say: Draw three ${thing}.
        want: {image: 1}
        points: ["There are exactly three ${thing}."]
      - say: ["Does this photo show ${thing}?", "@harbour.jpg", "A. Yes B. No"]
        answer: B
"""


def dialogue_with(*turns, id="a", **keys):
    """Its first turn is on line 4."""
    lines = ["dialogues:", f"  - id: {id}", "    turns:", *(f"      - {turn}" for turn in turns)]
    return "\n".join([*lines, *(f"    {key}: {value}" for key, value in keys.items()), ""])


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def load(library, folder, text, name="a.yaml"):
    return import_path(library, save(folder / name, text))
