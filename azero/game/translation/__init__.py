"""Teaches numba to compile ordinary `Rules`. `docs/design.md` tells how the parts fit together."""
