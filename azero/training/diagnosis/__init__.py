"""Judges a run by its metrics, and names the setting to change."""
