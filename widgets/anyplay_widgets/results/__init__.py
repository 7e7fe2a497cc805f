"""Many turns of many runs at a glance."""
