"""Agents that check code and remember what they found."""
