// An optimiser's work on all weights at once, which lie end to end. A block is 32 by 8 threads.

// A thread takes one group of tied values. `members` has their places, group after group.
extern "C" __global__ void average_groups(int groups, const int* starts, const int* members, float* values) {
  int group = (blockIdx.x * 8 + threadIdx.y) * 32 + threadIdx.x;
  if (group >= groups) return;
  int start = starts[group], end = starts[group + 1];
  float sum = 0;
  for (int i = start; i < end; i++) sum += values[members[i]];
  for (int i = start; i < end; i++) values[members[i]] = sum / (end - start);
}

// A block's part of one weight: 32 columns of 8 * ROWS_A_THREAD rows.
struct Part {
  const float* basis;
  long long start, side, rows, first_row, first_column;
};

// Multiplies the first axis of each weight by its basis, or by the transpose, and moves it to the end.
extern "C" __global__ void turn_axis(const Part* parts, const float* __restrict__ x, float* __restrict__ y, int back) {
  __shared__ float basis[LONGEST_AXIS][32];
  Part part = parts[blockIdx.x];
  int side = part.side, rows = part.rows;
  int column = part.first_column + threadIdx.x, first = part.first_row + threadIdx.y * ROWS_A_THREAD;
  for (int k = threadIdx.y; k < side && column < side; k += 8) {
    basis[k][threadIdx.x] = part.basis[back ? column * side + k : k * side + column];
  }
  __syncthreads();
  if (column >= side) return;
  x += part.start, y += part.start;
  float sums[ROWS_A_THREAD] = {};
#pragma unroll 4
  for (int k = 0; k < side; k++) {
#pragma unroll
    for (int i = 0; i < ROWS_A_THREAD; i++) sums[i] += x[k * rows + min(first + i, rows - 1)] * basis[k][threadIdx.x];
  }
#pragma unroll
  for (int i = 0; i < ROWS_A_THREAD; i++) {
    if (first + i < rows) y[(first + i) * side + column] = sums[i];
  }
}
