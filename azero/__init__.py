"""AlphaZero-style self-play training for board games."""
