"""Training examples: in memory, in the replay buffer, in batches and in files."""
