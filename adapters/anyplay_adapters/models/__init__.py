"""Adapters of models that run on this machine: one module or folder each."""
