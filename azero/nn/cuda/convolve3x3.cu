// A 3x3 convolution that keeps the board's size. A block reads its pixels once, with their
// neighbours, and each tap of the window is then only another set of rows in shared memory.

constexpr int WARPS_ACROSS = TILE_FILTERS / WARP_FILTERS;
constexpr int DOWN = WARP_PIXELS / 16, ACROSS = WARP_FILTERS / 16;  // a warp's [16, 16] squares
constexpr int DEPTH = CHANNELS / 16, GROUPS = FILTERS / 16;

using Input = Tile<TILE_PIXELS + 2 * HALO, CHANNELS, CHANNELS>;

__device__ float4 sum_of(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__device__ float rectified(float value) { return value < 0 ? 0 : value; }  // which keeps a NaN

// `bias` and `skip` may be null.
extern "C" __global__ void __launch_bounds__(THREADS, 3) convolve3x3(
    const float* __restrict__ x, const uint4* __restrict__ packed, const float* __restrict__ units,
    const float* __restrict__ bias, const float* __restrict__ skip, float* __restrict__ y,
    int pixels, int relu) {
  __shared__ Input::Shared shared;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int first = blockIdx.x * TILE_PIXELS, top = warp / WARPS_ACROSS * WARP_PIXELS;
  int group = (blockIdx.y * WARPS_ACROSS + warp % WARPS_ACROSS) * ACROSS;

  Input input(shared);
  input.fetch(x, first - HALO, pixels);
  int exponent = input.exponent();
  input.store(exponent);

  const uint4* weights = packed + group * 32 + lane;
  uint4 next[ACROSS];
#pragma unroll
  for (int n = 0; n < ACROSS; n++) next[n] = weights[n * 32];
  __syncthreads();

  float sums[DOWN][ACROSS][2][4] = {};
#pragma unroll
  for (int tap = 0; tap < 9; tap++) {
    const Half* rows[DOWN];
#pragma unroll
    for (int m = 0; m < DOWN; m++) {
      rows[m] = input.neighbour(first, top + 16 * m + lane % 16, tap / 3 - 1, tap % 3 - 1, lane / 16 * 8);
    }
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      uint4 b[ACROSS];
      int ahead = min(tap * DEPTH + k + 1, 9 * DEPTH - 1);
#pragma unroll
      for (int n = 0; n < ACROSS; n++) b[n] = next[n], next[n] = weights[(ahead * GROUPS + n) * 32];
#pragma unroll
      for (int m = 0; m < DOWN; m++) {
        unsigned a[4];
        load_matrices(a, rows[m] + 16 * k);
#pragma unroll
        for (int n = 0; n < ACROSS; n++) {
          add_product(sums[m][n][0], a, b[n].x, b[n].y);
          add_product(sums[m][n][1], a, b[n].z, b[n].w);
        }
      }
    }
  }

  float4 zeros = {0, 0, 0, 0};
#pragma unroll
  for (int n = 0; n < ACROSS; n++) {
    int filter = (group + n) * 16 + lane % 4 * 4;
    float unit = units[group + n] * power_of_two(exponent);
    float4 shift = bias ? *(const float4*)(bias + filter) : zeros;
    float4 added[2 * DOWN];
#pragma unroll
    for (int row = 0; row < 2 * DOWN; row++) {
      int pixel = first + top + 8 * row + lane / 4;
      added[row] = skip && pixel < pixels ? *(const float4*)(skip + pixel * FILTERS + filter) : zeros;
    }
#pragma unroll
    for (int row = 0; row < 2 * DOWN; row++) {
      int pixel = first + top + 8 * row + lane / 4;
      const float *left = sums[row / 2][n][0] + row % 2 * 2, *right = sums[row / 2][n][1] + row % 2 * 2;
      float4 v = {left[0] * unit, left[1] * unit, right[0] * unit, right[1] * unit};
      v = sum_of(sum_of(v, shift), added[row]);
      if (relu) v = {rectified(v.x), rectified(v.y), rectified(v.z), rectified(v.w)};
      if (pixel < pixels) *(float4*)(y + pixel * FILTERS + filter) = v;
    }
  }
}
