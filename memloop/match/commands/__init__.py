"""Command lines: what they run, and which of them a lesson covers."""
