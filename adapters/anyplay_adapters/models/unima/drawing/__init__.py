"""What several tools draw with: scenes, pictograms and charts."""
