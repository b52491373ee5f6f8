"""The policy and value networks, and the model file."""
