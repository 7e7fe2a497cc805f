"""Markdown, maths and code."""
