"""Taking files in, and decoding them for screens and models."""
