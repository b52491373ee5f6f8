"""Batched tree search. It sees evaluators, and knows no network."""
