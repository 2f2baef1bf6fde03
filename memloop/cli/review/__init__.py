"""The commands at which a person decides."""
