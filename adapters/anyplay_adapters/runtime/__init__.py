"""Finds models, runs each in a worker process, and asks them. `worker` needs only Python 3.8's standard library."""
