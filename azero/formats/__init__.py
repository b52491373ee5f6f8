"""Stored files: how they name their game, and how those of earlier releases are upgraded."""
