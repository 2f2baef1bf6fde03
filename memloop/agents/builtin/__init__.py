"""The checkers of the agents that come with memloop."""
