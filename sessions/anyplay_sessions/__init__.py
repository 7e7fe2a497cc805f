"""What a dialogue is and how it is kept."""
