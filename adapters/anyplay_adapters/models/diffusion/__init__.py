"""Pipelines that diffusers can load."""
