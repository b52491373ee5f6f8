"""Runs a job on threads, processes or a Ray cluster."""
