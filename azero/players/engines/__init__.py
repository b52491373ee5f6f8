"""Outside engines as players: one process, and one file for each protocol."""
