"""What needs a person's decision, and one function for each decision."""
