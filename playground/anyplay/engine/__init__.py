"""Plays turns. It knows nothing of Qt or of the terminal."""
