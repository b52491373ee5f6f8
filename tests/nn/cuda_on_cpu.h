// Enough of CUDA to run our kernels on a CPU. A block's threads are coroutines that take turns.
#include <algorithm>
#include <cmath>
#include <functional>
#include <ucontext.h>
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __shared__ static
#define __align__(bytes)
#define __launch_bounds__(...)
using std::max, std::min;

struct float2 { float x, y; };
struct float4 { float x, y, z, w; };
struct uint2 { unsigned x, y; };
struct uint4 { unsigned x, y, z, w; };
struct Index { unsigned x, y, z; };
static Index threadIdx, blockIdx, gridDim;
static ucontext_t scheduler, *running;
static std::function<void()> body;
static bool has_ended;

static float rsqrtf(float x) { return 1 / std::sqrt(x); }
static unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
static float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
static void __syncthreads() { swapcontext(running, &scheduler); }

// What each thread of this warp gives. All warps must call it equally often.
template <class Kind>
static const Kind* across_the_warp(Kind own) {
  static Kind given[2][1024];
  static unsigned calls[1024];
  Kind* all = given[calls[threadIdx.x]++ % 2];
  all[threadIdx.x] = own;
  __syncthreads();
  return all + threadIdx.x / 32 * 32;
}

static unsigned __reduce_max_sync(unsigned, unsigned own) {
  const unsigned* all = across_the_warp(own);
  return *std::max_element(all, all + 32);
}

// These follow PTX's manual, for `cvt`, `ldmatrix` and `mma.m16n8k16`.
static unsigned to_halves(float first, float second) {
  auto bits = [](float x) { return __builtin_bit_cast(unsigned short, _Float16(x)); };
  return bits(first) | bits(second) << 16;
}

static float half_in(unsigned both, int which) {
  return __builtin_bit_cast(_Float16, (unsigned short)(both >> 16 * which));
}

static void load_matrices(unsigned (&m)[4], const unsigned short* row) {
  auto rows = across_the_warp(row);
  int group = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
  for (int i = 0; i < 4; i++) m[i] = rows[8 * i + group][pair] | rows[8 * i + group][pair + 1] << 16;
}

static void load_transposed(unsigned (&m)[4], const unsigned short* row) {
  auto rows = across_the_warp(row);
  int group = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
  for (int i = 0; i < 4; i++) m[i] = rows[8 * i + pair][group] | rows[8 * i + pair + 1][group] << 16;
}

static void add_product(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  struct Factors { unsigned a[4], b[2]; };
  auto all = across_the_warp(Factors{{a[0], a[1], a[2], a[3]}, {b0, b1}});
  for (int v = 0; v < 4; v++) {
    int row = threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2 + v % 2;
    for (int k = 0; k < 16; k++) {
      sums[v] += half_in(all[4 * row + k % 8 / 2].a[v / 2 + k / 8 * 2], k % 2)
               * half_in(all[4 * column + k % 8 / 2].b[k / 8], k % 2);
    }
  }
}

static void run_block(Index block) {
  const unsigned count = block.x * block.y, stack_size = 1 << 15;
  static std::vector<char> stacks(1024 * stack_size);
  std::vector<ucontext_t> threads(count);
  for (unsigned i = 0; i < count; i++) {
    getcontext(&threads[i]);
    threads[i].uc_stack = {&stacks[i * stack_size], 0, stack_size};
    threads[i].uc_link = &scheduler;
    makecontext(&threads[i], [] { body(), has_ended = true; }, 0);
  }
  for (has_ended = false; !has_ended;) {
    for (unsigned i = 0; i < count; i++) {
      threadIdx = {i % block.x, i / block.x, 0};
      swapcontext(&scheduler, running = &threads[i]);
    }
  }
}

template <class... Kinds, size_t... places>
void launch_with(void (*kernel)(Kinds...), Index* sizes, void** arguments, std::index_sequence<places...>) {
  body = [=] { kernel(*static_cast<Kinds*>(arguments[places])...); };
  gridDim = sizes[0];
  for (unsigned i = 0; i < gridDim.x * gridDim.y * gridDim.z; i++) {
    blockIdx = {i % gridDim.x, i / gridDim.x % gridDim.y, i / gridDim.x / gridDim.y};
    run_block(sizes[1]);
  }
}

template <class... Kinds>
void launch_any(void (*kernel)(Kinds...), Index* sizes, void** arguments) {
  launch_with(kernel, sizes, arguments, std::index_sequence_for<Kinds...>{});
}
