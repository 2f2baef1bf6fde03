"""The commands. The only code that prints for people."""
