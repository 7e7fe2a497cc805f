"""Networks that turn pictures and sound into codes and back. All but `components` are for workers only."""
