"""What scores meaning: small local models, or any chat model."""
