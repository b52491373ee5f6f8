"""Gradient steps on batches from the replay buffer."""
