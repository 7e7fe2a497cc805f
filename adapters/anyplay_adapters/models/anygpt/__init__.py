"""AnyGPT: a Llama 2 that reads and writes text, images, speech and music as tokens."""
