"""The part of the command line that does without click."""
