"""From what happened in a conversation, live or in a transcript, to a draft."""
