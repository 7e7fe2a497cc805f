"""Finds out why a reply failed, by playing its turn again under other conditions."""
