"""What memloop does at each moment of a conversation."""
