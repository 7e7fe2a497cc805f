"""Tables and curves over many replies."""
