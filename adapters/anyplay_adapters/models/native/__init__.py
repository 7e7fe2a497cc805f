"""What the models that Anyplay runs from their published research checkpoints have in common."""
