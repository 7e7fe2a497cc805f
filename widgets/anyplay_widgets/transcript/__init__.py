"""The turns of a session, and the list of sessions."""
