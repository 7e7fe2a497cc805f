"""Where the user writes: prompts, expectations, settings and labels."""
