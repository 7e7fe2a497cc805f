"""Qt views of dialogue types."""
