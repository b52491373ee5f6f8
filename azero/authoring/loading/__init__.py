"""Loads a game from its name, file, module or class."""
