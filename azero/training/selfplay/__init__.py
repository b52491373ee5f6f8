"""Self-play: who plays each iteration's games, where they start, and their targets."""
