"""Models. To add one, see `anyplay_adapters.protocol`."""
