"""Matches, ratings, and scoring on labelled positions."""
