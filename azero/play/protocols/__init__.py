"""A model as an engine, which a board program drives over standard input and output."""
