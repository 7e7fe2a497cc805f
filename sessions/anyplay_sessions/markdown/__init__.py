"""Markdown as models write it, parsed so that no word is lost. The window and the `html` export both use it."""
