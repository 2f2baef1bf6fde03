"""Text as what it is: words, shell commands, error output. No files and no database."""
