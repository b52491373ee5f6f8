"""Self-play, examples, the learning loop and the run folder."""
