"""The tuned path for NVIDIA GPUs: kernels for the hot layers, replayed as CUDA graphs."""
