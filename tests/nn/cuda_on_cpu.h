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
#define __launch_bounds__(threads)
using std::max, std::min;

struct float2 { float x, y; };
struct Index { unsigned x, y, z; };
static Index threadIdx, blockIdx, gridDim;
static ucontext_t scheduler, *running;
static std::function<void()> body;
static bool has_ended;

static float rsqrtf(float x) { return 1 / std::sqrt(x); }
static void __syncthreads() { swapcontext(running, &scheduler); }

static void run_block(Index block) {
  const unsigned count = block.x * block.y, stack_size = 1 << 15;
  static std::vector<char> stacks(256 * stack_size);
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
