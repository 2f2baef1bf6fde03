"""Other people's settings files: putting memloop in, and taking it out."""
