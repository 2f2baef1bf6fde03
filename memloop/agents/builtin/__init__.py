"""The checkers of the four agents that come with memloop."""
