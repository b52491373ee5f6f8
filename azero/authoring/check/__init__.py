"""Plays seeded random games, and reports where the rules contradict themselves."""
