// Reductions over the middle axis of [groups, rows, columns], and copies between many arrays.

// A block is 32 columns wide and 8 rows high. Every thread gets the result for its column.
template <class Combine>
__device__ float over_the_block(float own, Combine combine) {
  __shared__ float all[8][32];
  all[threadIdx.y][threadIdx.x] = own;
  __syncthreads();
  float result = all[0][threadIdx.x];
  for (int y = 1; y < 8; y++) result = combine(result, all[y][threadIdx.x]);
  return result;
}

struct Place {
  int column, result, first, end;  // `first` and `end` bound this thread's values

  __device__ Place(int rows, int columns) {
    int across = (columns + 31) / 32, group = blockIdx.x / across;
    column = blockIdx.x % across * 32 + threadIdx.x;
    result = group * columns + column;
    first = (group * rows + threadIdx.y) * columns + column;
    end = column < columns ? (group + 1) * rows * columns : 0;
  }
};

// The maximum or the sum, times `factor`.
extern "C" __global__ void reduce(
    int rows, int columns, const float* __restrict__ x, float* __restrict__ y, int largest,
    float factor) {
  Place place(rows, columns);
  auto combine = [=](float a, float b) { return !largest ? a + b : a > b || a != a ? a : b; };
  float own = largest ? __uint_as_float(0xff800000) : 0;  // minus infinity
#pragma unroll 8
  for (int i = place.first; i < place.end; i += 8 * columns) own = combine(own, x[i]);
  own = over_the_block(own, combine);
  if (threadIdx.y == 0 && place.column < columns) y[place.result] = own * factor;
}

// Rows that tie for the maximum `y` share its gradient.
extern "C" __global__ void maximum_gradient(
    int rows, int columns, const float* __restrict__ x, const float* __restrict__ y,
    const float* __restrict__ dy, float* __restrict__ dx) {
  Place place(rows, columns);
  float maximum = place.column < columns ? y[place.result] : 0, ties = 0;
#pragma unroll 8
  for (int i = place.first; i < place.end; i += 8 * columns) ties += x[i] == maximum;
  ties = over_the_block(ties, [](float a, float b) { return a + b; });
  float share = place.column < columns ? dy[place.result] / fmaxf(ties, 1) : 0;
#pragma unroll 8
  for (int i = place.first; i < place.end; i += 8 * columns) dx[i] = x[i] == maximum ? share : 0;
}

struct Piece {
  const float* source;
  float* target;
  long long size;
};

// A block copies one piece.
extern "C" __global__ void copy_pieces(const Piece* pieces) {
  Piece piece = pieces[blockIdx.x];
  for (int i = threadIdx.y * 32 + threadIdx.x; i < piece.size; i += 256) piece.target[i] = piece.source[i];
}
