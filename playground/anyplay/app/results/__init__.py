"""The Results view of the main window."""
