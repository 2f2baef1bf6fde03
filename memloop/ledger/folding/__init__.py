"""From what the files say to entries, in memory."""
