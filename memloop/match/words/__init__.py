"""Text as words: the tokenizer, and what is known of words before any log is read."""
