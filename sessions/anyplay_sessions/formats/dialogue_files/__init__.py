"""Dialogue files: unplayed dialogues in YAML, written for git and for editors."""
