"""Errors whose message is meant for the user: it names the cause and the remedy."""


class AnyplayError(Exception):
    """Something went wrong that is not a bug in Anyplay."""


class BadInput(AnyplayError):
    """The request was refused, and nothing was changed."""


class StorageError(AnyplayError):
    """The machine failed to keep something: a full disk, a locked or damaged database."""
