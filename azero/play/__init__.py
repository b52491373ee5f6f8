"""Playing against a model, in the terminal and in the browser."""
