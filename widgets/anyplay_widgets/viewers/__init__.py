"""One viewer for each kind of media."""
