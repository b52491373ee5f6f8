"""Policy and value networks, the model file, and players."""
