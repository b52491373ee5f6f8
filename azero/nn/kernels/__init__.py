"""numba SIMD kernels for float32. The layers' own plain methods are their reference."""
