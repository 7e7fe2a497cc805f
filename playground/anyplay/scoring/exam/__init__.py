"""The built-in exam, which shows where a judge can be trusted."""
