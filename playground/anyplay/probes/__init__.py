"""Three published diagnostics. Each builds ordinary sessions, and sums their replies up in its own way."""
