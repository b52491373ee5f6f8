// Puts a 3x3 kernel in the order in which `convolve3x3.cu` reads it, as 16-bit floats.
// A block takes 16 filters. With TURNED, it packs the kernel that gives the input's gradient.

constexpr int WORDS = 9 * CHANNELS * 8, STEPS = (WORDS + THREADS - 1) / THREADS;  // of a block

// `packed` is [9 * CHANNELS / 16, FILTERS / 16, lane, 4], and `units` is [FILTERS / 16].
extern "C" __global__ void __launch_bounds__(THREADS) pack3x3(
    const float* __restrict__ kernel, unsigned* __restrict__ packed, float* __restrict__ units) {
  __shared__ unsigned by_warp[32];
  auto weight = [&](int term, int filter) {
    int tap = term / CHANNELS, channel = term % CHANNELS;
    return kernel[TURNED ? ((8 - tap) * FILTERS + filter) * CHANNELS + channel : term * FILTERS + filter];
  };
  float2 held[STEPS];
  float largest = 0;
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    int word = min(int(step * THREADS + threadIdx.x), WORDS - 1), lane = word / 4 % 32;
    int term = word / 128 * 16 + word % 2 * 8 + lane % 4 * 2;
    // In this order, a thread's sums of two products are for four filters in a row.
    int filter = blockIdx.x * 16 + lane / 8 * 4 + word / 2 % 2 * 2 + lane / 4 % 2;
    held[step] = {weight(term, filter), weight(term + 1, filter)};
    largest = fmaxf(largest, fmaxf(fabsf(held[step].x), fabsf(held[step].y)));
  }
  int exponent = block_exponent(largest, by_warp);
  float scale = power_of_two(-exponent);
  if (threadIdx.x == 0) units[blockIdx.x] = power_of_two(exponent);
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    int word = step * THREADS + threadIdx.x;
    int place = (word / 128 * (FILTERS / 16) + blockIdx.x) * 128 + word % 128;
    if (word < WORDS) packed[place] = to_halves(held[step].x * scale, held[step].y * scale);
  }
}
