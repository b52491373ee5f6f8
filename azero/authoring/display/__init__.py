"""What a person sees of a game."""
