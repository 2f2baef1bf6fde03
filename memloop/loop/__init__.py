"""The loop: log, dedupe, recall, promote, and keep the memory true."""
