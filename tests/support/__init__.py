"""Models, servers and files that the tests make for themselves."""
