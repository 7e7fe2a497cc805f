"""Rating replies by keyboard, one at a time."""

from anyplay.app.review.dialog import open_review

__all__ = ["open_review"]
