"""Offers a model over IMUG-Bench's `/infer` protocol."""
