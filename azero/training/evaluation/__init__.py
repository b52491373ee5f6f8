"""Measures a run while it trains: its metrics, its matches and its rating curve."""
