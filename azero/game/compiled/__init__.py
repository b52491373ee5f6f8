"""Games whose rules numba compiles."""
