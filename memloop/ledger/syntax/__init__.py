"""Reading the files: lines, multi-line entries and journal rows, each by itself."""
