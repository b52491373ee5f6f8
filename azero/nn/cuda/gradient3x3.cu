// The gradient of a 3x3 kernel: for each tap, neighbours.T [CHANNELS, pixels] @ dy [pixels, FILTERS].
// A warp takes one row of the window, and a part of the block's channels and filters.

constexpr int WARPS_ACROSS = TILE_FILTERS / WARP_FILTERS;
constexpr int DOWN = WARP_CHANNELS / 16, ACROSS = WARP_FILTERS / 16;  // a warp's [16, 16] squares

using Input = Tile<TILE_PIXELS + 2 * HALO, TILE_CHANNELS, CHANNELS>;
using Gradient = Tile<TILE_PIXELS, TILE_FILTERS, FILTERS>;

#define FOR_EACH_SQUARE                                   \
  _Pragma("unroll") for (int tap = 0; tap < 3; tap++)     \
  _Pragma("unroll") for (int m = 0; m < DOWN; m++)        \
  _Pragma("unroll") for (int n = 0; n < 2 * ACROSS; n++)

// Block z sums over `stretch` of the pixels, into `parts` [z, 9, CHANNELS, FILTERS].
extern "C" __global__ void __launch_bounds__(THREADS) gradient3x3(
    const float* __restrict__ x, const float* __restrict__ dy, float* __restrict__ parts,
    int pixels, int stretch) {
  __shared__ Input::Shared shared_input;
  __shared__ Gradient::Shared shared_gradient;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, window_row = warp % 3;
  int channel = warp / 3 / WARPS_ACROSS * WARP_CHANNELS, filter = warp / 3 % WARPS_ACROSS * WARP_FILTERS;
  int own_row = lane / 16 * 8 + lane % 8, own_column = lane / 8 % 2 * 8;  // of a square, to load
  int start = blockIdx.z * stretch, end = min(start + stretch, pixels);

  Input input(shared_input);
  Gradient gradient(shared_gradient);
  auto fetch = [&](int first) {
    input.fetch(x + blockIdx.x * TILE_CHANNELS, first - HALO, pixels);
    gradient.fetch(dy + blockIdx.y * TILE_FILTERS, first, pixels);
  };

  float sums[3][DOWN][2 * ACROSS][4] = {};
  int input_exponent = LOWEST_EXPONENT, gradient_exponent = LOWEST_EXPONENT;  // they only rise
  fetch(start);
  for (int first = start; first < end; first += TILE_PIXELS) {
    int before = input_exponent + gradient_exponent;
    input_exponent = max(input_exponent, input.exponent());
    gradient_exponent = max(gradient_exponent, gradient.exponent());
    if (int fall = before - input_exponent - gradient_exponent) {
      float scale = power_of_two(fall);
      FOR_EACH_SQUARE for (int v = 0; v < 4; v++) sums[tap][m][n][v] *= scale;
    }
    input.store(input_exponent);
    gradient.store(gradient_exponent);
    __syncthreads();
    if (first + TILE_PIXELS < end) fetch(first + TILE_PIXELS);

#pragma unroll 2
    for (int k = own_row; k < TILE_PIXELS + own_row; k += 16) {
      unsigned b[ACROSS][4];
#pragma unroll
      for (int n = 0; n < ACROSS; n++) load_transposed(b[n], gradient.row(k, filter + 16 * n + own_column));
#pragma unroll
      for (int tap = 0; tap < 3; tap++) {
        const Half* row = input.neighbour(first, k, window_row - 1, tap - 1, channel + own_column);
#pragma unroll
        for (int m = 0; m < DOWN; m++) {
          unsigned a[4];
          load_transposed(a, row + 16 * m);
#pragma unroll
          for (int n = 0; n < 2 * ACROSS; n++) {
            add_product(sums[tap][m][n], a, b[n / 2][n % 2], b[n / 2][2 + n % 2]);
          }
        }
      }
    }
  }

  float unit = power_of_two(input_exponent + gradient_exponent);
  FOR_EACH_SQUARE {
    int i = blockIdx.x * TILE_CHANNELS + channel + 16 * m + lane / 4;
    int j = blockIdx.y * TILE_FILTERS + filter + 8 * n + lane % 4 * 2;
    float* out = parts + ((blockIdx.z * 9 + window_row * 3 + tap) * CHANNELS + i) * FILTERS + j;
    const float* own = sums[tap][m][n];
    *(float2*)out = {own[0] * unit, own[1] * unit};
    *(float2*)(out + 8 * FILTERS) = {own[2] * unit, own[3] * unit};
  }
}
