"""MIO: a Yi model that reads and writes text, images, speech and video frames as tokens."""
