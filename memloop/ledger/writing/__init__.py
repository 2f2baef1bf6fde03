"""Making the files say what the fold says, without losing a byte."""
