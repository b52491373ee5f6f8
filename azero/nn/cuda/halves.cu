// Products of 16-bit floats on tensor cores, for the 3x3 kernels. They need Ampere or a later card.
//
// Those floats have TF32's digits and twice its speed, but little range. So each tile is first
// divided by the power of two that takes its largest value to about 2^14, which rounds nothing.

using Half = unsigned short;

#ifdef __CUDA_ARCH__

__device__ unsigned to_halves(float first, float second) {
  unsigned both;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
  return both;
}

// A warp loads four [8, 8] matrices from shared memory. Each thread names one of their rows.
__device__ void load_matrices(unsigned (&m)[4], const Half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
               : "r"(unsigned(__cvta_generic_to_shared(row))));
}

__device__ void load_transposed(unsigned (&m)[4], const Half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
               : "r"(unsigned(__cvta_generic_to_shared(row))));
}

// A warp adds [16, 16] @ [16, 8] to its sums. PTX's manual says which thread holds which value.
__device__ void add_product(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#endif

constexpr int HALO = WIDTH + 1;  // in the order of pixels, no neighbour is further away
constexpr int LOWEST_EXPONENT = -126;

__device__ float power_of_two(int exponent) { return ldexpf(1, exponent); }

// Every thread gets the exponent by which to divide the block's values.
__device__ int block_exponent(float own_largest, unsigned* by_warp) {
  unsigned lane = threadIdx.x % 32;
  unsigned bits = __reduce_max_sync(~0u, __float_as_uint(own_largest));
  if (lane == 0) by_warp[threadIdx.x / 32] = bits;
  __syncthreads();
  bits = __reduce_max_sync(~0u, lane < THREADS / 32 ? by_warp[lane] : 0);
  return max(int(bits >> 23) - 127 - 14, LOWEST_EXPONENT);
}

// A part of a matrix [pixels, STRIDE], on its way through registers to shared memory.
template <int ROWS, int COLUMNS, int STRIDE>
struct Tile {
  // The padding puts the rows that a warp reads at once in different banks.
  static constexpr int PITCH = COLUMNS + 8;
  static constexpr int BANKS = 64, ZEROS = BANKS * (2 + (COLUMNS - 1) / BANKS);  // in halves
  static constexpr int ACROSS = COLUMNS / 4, STEPS = (ROWS * ACROSS + THREADS - 1) / THREADS;

  struct __align__(128) Shared {
    Half values[ZEROS + ROWS * PITCH];
    unsigned by_warp[32];
  };

  Shared& shared;
  float4 held[STEPS];

  __device__ Tile(Shared& given) : shared(given) {
    for (int i = threadIdx.x; i < ZEROS; i += THREADS) shared.values[i] = 0;
  }

  __device__ void fetch(const float* __restrict__ source, int first, int pixels) {
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      unsigned at = step * THREADS + threadIdx.x, pixel = first + at / ACROSS;  // may wrap around
      held[step] = {0, 0, 0, 0};
      if (at < ROWS * ACROSS && pixel < pixels) {
        held[step] = *(const float4*)(source + pixel * STRIDE + at % ACROSS * 4);
      }
    }
  }

  __device__ int exponent() {
    float largest = 0;
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      float4 v = held[step];
      largest = fmaxf(largest, fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w))));
    }
    return block_exponent(largest, shared.by_warp);
  }

  __device__ void store(int exponent) {
    float scale = power_of_two(-exponent);
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      unsigned at = step * THREADS + threadIdx.x;
      float4 v = held[step];
      uint2 halves = {to_halves(v.x * scale, v.y * scale), to_halves(v.z * scale, v.w * scale)};
      if (at < ROWS * ACROSS) *(uint2*)row(at / ACROSS, at % ACROSS * 4) = halves;
    }
  }

  __device__ Half* row(int index, int column) {
    return shared.values + ZEROS + index * PITCH + column;
  }

  // For a tile that starts HALO before pixel `first`. Off the board it is zeros, in the same banks.
  __device__ const Half* neighbour(unsigned first, unsigned index, int down, int right, int column) {
    unsigned y = (first + index) / WIDTH % HEIGHT + down, x = (first + index) % WIDTH + right;
    unsigned place = (HALO + index + down * WIDTH + right) * PITCH + column;
    return shared.values + (y < HEIGHT && x < WIDTH ? ZEROS + place : place % BANKS);
  }
};
