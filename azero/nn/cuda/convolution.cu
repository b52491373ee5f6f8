// A convolution as an implicit matrix product: the patches are gathered tile by tile, never stored.
// `kernels.py` defines every size before this text, so divisions are by constants.
//
//   forward:          y [pixels, FILTERS] = patches [pixels, PATCH] @ kernel [PATCH, FILTERS]
//   KERNEL_GRADIENT:  dkernel [PATCH, FILTERS] = patches.T @ dy [pixels, FILTERS]

constexpr int PATCH = WINDOW_HEIGHT * WINDOW_WIDTH * CHANNELS;
constexpr int THREADS = 128, DEPTH = 16;  // DEPTH terms of each sum are in a tile
constexpr int WARP_ROWS = TILE_ROWS / 2, WARP_COLUMNS = TILE_COLUMNS / 2;
// The padding puts the values that a warp reads at once in different banks.
constexpr int LEFT_PITCH = KERNEL_GRADIENT ? TILE_ROWS + 8 : DEPTH + 4;
constexpr int LEFT_SIZE = LEFT_PITCH * (KERNEL_GRADIENT ? DEPTH : TILE_ROWS);
constexpr int RIGHT_PITCH = TILE_COLUMNS + 8;

#if __CUDA_ARCH__ >= 800

constexpr bool USES_TENSOR_CORES = TF32;

template <int COUNT>
__device__ void start_copy(float* target, const float* source, bool is_inside) {
  unsigned address = __cvta_generic_to_shared(target), bytes = is_inside ? 4 * COUNT : 0;
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"  // fills up with zeros
               :: "r"(address), "l"(source), "n"(4 * COUNT), "r"(bytes) : "memory");
}

__device__ void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

__device__ unsigned to_tf32(float value) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

// A warp adds [16, 8] @ [8, 8] to its sums. PTX's manual says which thread holds which value.
__device__ void add_product(float (&sums)[4], const float (&a)[4], const float (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(to_tf32(a[0])), "r"(to_tf32(a[1])), "r"(to_tf32(a[2])), "r"(to_tf32(a[3])),
        "r"(to_tf32(b[0])), "r"(to_tf32(b[1])));
}

#else  // cards before Ampere

constexpr bool USES_TENSOR_CORES = false;

template <int COUNT>
__device__ void start_copy(float* target, const float* source, bool is_inside) {
  for (int i = 0; i < COUNT; i++) target[i] = is_inside ? source[i] : 0;
}

__device__ void finish_copies() {}
__device__ void add_product(float (&sums)[4], const float (&a)[4], const float (&b)[2]) {}

#endif

// Each `place` gives where a value of a matrix lies in memory, or -1 for a zero.
struct Patches {
  static constexpr int VECTOR = CHANNELS % 4 ? 1 : 4;
  const float* values;
  unsigned rows;

  __device__ int place(unsigned pixel, unsigned entry) const {
    unsigned tap = entry / CHANNELS, board = pixel / (OUT_HEIGHT * OUT_WIDTH);
    unsigned row = pixel / OUT_WIDTH % OUT_HEIGHT + tap / WINDOW_WIDTH - TOP;  // may wrap around
    unsigned column = pixel % OUT_WIDTH + tap % WINDOW_WIDTH - LEFT;
    bool is_inside = pixel < rows && entry < PATCH && row < HEIGHT && column < WIDTH;
    int place = ((board * HEIGHT + row) * WIDTH + column) * CHANNELS + entry % CHANNELS;
    return is_inside ? place : -1;
  }
};

struct Matrix {
  static constexpr int VECTOR = FILTERS % 4 ? 1 : 4;
  const float* values;
  unsigned rows;

  __device__ int place(unsigned row, unsigned column) const {
    return row < rows && column < FILTERS ? int(row * FILTERS + column) : -1;
  }
};

template <int ROWS, int COLUMNS, int PITCH, class Source>
__device__ void start_tile(float* tile, Source source, int top, int left) {
  constexpr int ACROSS = COLUMNS / Source::VECTOR, DOWN = THREADS / ACROSS;
  int column = threadIdx.x % ACROSS * Source::VECTOR;
#pragma unroll
  for (int step = 0; step < ROWS / DOWN; step++) {
    int row = threadIdx.x / ACROSS + step * DOWN, place = source.place(top + row, left + column);
    start_copy<Source::VECTOR>(tile + row * PITCH + column, source.values + max(place, 0), place >= 0);
  }
}

// A thread holds rows `row` and `row + 8` of each 16, and two columns from `2 * lane` of each 8.
using Sums = float[WARP_ROWS / 16][WARP_COLUMNS / 8][4];

__device__ void add_tiles(Sums& sums, const float* left, const float* right, int row, int column) {
  auto a = [&](int i, int k) { return left[KERNEL_GRADIENT ? k * LEFT_PITCH + i : i * LEFT_PITCH + k]; };
  auto b = [&](int k, int j) { return right[k * RIGHT_PITCH + j]; };
  int lane = threadIdx.x % 4, group = threadIdx.x % 32 / 4;
#pragma unroll 2
  for (int k = 0; k < DEPTH; k += USES_TENSOR_CORES ? 8 : 1) {
#pragma unroll
    for (int m = 0; m < WARP_ROWS / 16; m++) {
#pragma unroll
      for (int n = 0; n < WARP_COLUMNS / 8; n++) {
        int i = row + 16 * m, j = column + 8 * n, t = k + lane;
        if (USES_TENSOR_CORES) {
          add_product(sums[m][n], {a(i, t), a(i + 8, t), a(i, t + 4), a(i + 8, t + 4)},
                      {b(t, j + group), b(t + 4, j + group)});
        } else {
#pragma unroll
          for (int v = 0; v < 4; v++) sums[m][n][v] += a(i + v / 2 * 8, k) * b(k, j + 2 * lane + v % 2);
        }
      }
    }
  }
}

// Block z sums `terms` of the terms, into an output of its own. `bias` and `skip` may be null.
extern "C" __global__ void __launch_bounds__(THREADS) convolve(
    const float* x, const float* factor, const float* __restrict__ bias,
    const float* __restrict__ skip, float* __restrict__ out, int pixels, int terms, int relu) {
  __shared__ __align__(16) float left[2][LEFT_SIZE], right[2][DEPTH * RIGHT_PITCH];
  unsigned rows = KERNEL_GRADIENT ? PATCH : pixels, all_terms = KERNEL_GRADIENT ? pixels : PATCH;
  int top = blockIdx.x * TILE_ROWS, side = blockIdx.y * TILE_COLUMNS;
  int first = blockIdx.z * terms, end = min(first + terms, int(all_terms));
  int row = threadIdx.x / 64 * WARP_ROWS + threadIdx.x % 32 / 4;
  int column = threadIdx.x / 32 % 2 * WARP_COLUMNS;

  auto start_tiles = [&](int stage, int k) {
    Patches patches{x, unsigned(pixels)};
    if (KERNEL_GRADIENT) start_tile<DEPTH, TILE_ROWS, LEFT_PITCH>(left[stage], patches, k, top);
    else start_tile<TILE_ROWS, DEPTH, LEFT_PITCH>(left[stage], patches, top, k);
    start_tile<DEPTH, TILE_COLUMNS, RIGHT_PITCH>(right[stage], Matrix{factor, all_terms}, k, side);
  };

  Sums sums = {};
  start_tiles(0, first);
  for (int k = first, stage = 0; k < end; k += DEPTH, stage ^= 1) {
    finish_copies();
    __syncthreads();
    if (k + DEPTH < end) start_tiles(stage ^ 1, k + DEPTH);
    add_tiles(sums, left[stage], right[stage], row, column);
  }

#pragma unroll
  for (int m = 0; m < WARP_ROWS / 16; m++) {
#pragma unroll
    for (int n = 0; n < WARP_COLUMNS / 8; n++) {
#pragma unroll
      for (int v = 0; v < 4; v++) {
        int i = top + row + 16 * m + v / 2 * 8, j = side + column + 8 * n + threadIdx.x % 4 * 2 + v % 2;
        if (i >= rows || j >= FILTERS) continue;
        float value = sums[m][n][v] + (bias ? bias[j] : 0) + (skip ? skip[i * FILTERS + j] : 0);
        out[(blockIdx.z * rows + i) * FILTERS + j] = relu && value < 0 ? 0 : value;
      }
    }
  }
}
