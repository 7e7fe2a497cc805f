"""Media to words, for UniMA and for scoring."""
