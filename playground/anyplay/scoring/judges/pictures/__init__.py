"""Judges a statement about a picture fact by fact, each with the tool that can tell."""
