"""Writes a model for use outside azero."""
