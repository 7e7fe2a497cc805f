"""The library: a SQLite database beside a folder of media."""
