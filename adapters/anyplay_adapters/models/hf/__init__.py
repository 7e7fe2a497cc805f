"""Chat models that transformers can load."""
