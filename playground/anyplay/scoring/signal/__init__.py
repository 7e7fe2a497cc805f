"""UniM's generation quality where it needs no judge, and flags for the faults that it misses."""
