"""What UniMA makes without a model: scenes, animations, charts, solids and documents."""
