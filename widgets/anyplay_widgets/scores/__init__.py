"""Views of scores."""
