"""Exact knowledge as subject, relation and object."""
