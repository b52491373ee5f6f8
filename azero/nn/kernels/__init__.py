"""numba SIMD kernels for float32. `azero.nn.plain` is their reference."""
