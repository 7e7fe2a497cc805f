"""Building blocks that know nothing of turns."""
