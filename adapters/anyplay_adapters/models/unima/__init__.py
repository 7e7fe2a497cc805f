"""Our own implementation of the UniMA agent of the UniM paper, on local models."""
