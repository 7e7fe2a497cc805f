"""Dialogues that programs make, whose answers are certain, and the search for the level at which a model breaks."""
