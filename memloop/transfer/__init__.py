"""Lessons on their way in and out."""
