"""What search needs of a game: its rules in batched form, and positions in batches."""
