"""The `Player` protocol, and one file for each kind of player."""
