"""The files of a `.learnings` folder: their formats, the journal, and how they fold into entries."""
