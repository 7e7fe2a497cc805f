"""Anyplay: the engine, and its two fronts, the window and the command line."""
