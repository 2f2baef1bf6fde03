"""Every change to entries."""
