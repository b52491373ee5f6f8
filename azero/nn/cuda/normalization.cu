// Batch norm in training, on [rows, channels]. A block is 32 channels wide and 8 rows high.
// Each pass has two kernels: blocks write partial sums, and then every block adds those up.

#define FOR_EACH_ROW(i) \
  for (int i = (blockIdx.y * 8 + threadIdx.y) * channels + c; \
       c < channels && i < rows * channels; i += gridDim.y * 8 * channels)

__device__ int channel() { return blockIdx.x * 32 + threadIdx.x; }

// Every thread gets the sum over the threads of its channel.
__device__ float2 block_sum(float2 own) {
  __shared__ float2 all[8][32];
  all[threadIdx.y][threadIdx.x] = own;
  __syncthreads();
  float2 sum = {0, 0};
  for (int y = 0; y < 8; y++) sum.x += all[y][threadIdx.x].x, sum.y += all[y][threadIdx.x].y;
  return sum;
}

__device__ void write_part(float2 own, float2* parts, int channels) {
  float2 sum = block_sum(own);
  if (threadIdx.y == 0 && channel() < channels) parts[blockIdx.y * channels + channel()] = sum;
}

__device__ float2 sum_of_parts(const float2* parts, int channels) {
  float2 own = {0, 0};
  for (int part = threadIdx.y; part < gridDim.y && channel() < channels; part += 8) {
    float2 next = parts[part * channels + channel()];
    own.x += next.x, own.y += next.y;
  }
  return block_sum(own);
}

// Values are taken from the first row's, so that a large mean does not drown the variance.
extern "C" __global__ void moments(int rows, int channels, float2* parts, const float* x) {
  int c = channel();
  float2 own = {0, 0};
#pragma unroll 4
  FOR_EACH_ROW(i) {
    float offset = x[i] - x[c];
    own.x += offset, own.y += offset * offset;
  }
  write_part(own, parts, channels);
}

// `statistics` gets each channel's mean and inverse deviation. `skip` may be null.
extern "C" __global__ void normalize(
    int rows, int channels, const float2* parts, const float* __restrict__ x,
    const float* __restrict__ skip, float* __restrict__ y, float2* statistics, const float* gamma,
    const float* beta, float* moving_mean, float* moving_variance, float epsilon, float step,
    int relu) {
  int c = channel();
  float2 sum = sum_of_parts(parts, channels);
  if (c >= channels) return;
  float offset = sum.x / rows, mean = x[c] + offset, variance = fabsf(sum.y / rows - offset * offset);
  float inverse = rsqrtf(variance + epsilon), scale = gamma[c] * inverse, shift = beta[c];
  if (blockIdx.y == 0 && threadIdx.y == 0) {
    statistics[c] = {mean, inverse};
    moving_mean[c] += (mean - moving_mean[c]) * step;
    moving_variance[c] += (variance - moving_variance[c]) * step;
  }
#pragma unroll 4
  FOR_EACH_ROW(i) {
    float value = (x[i] - mean) * scale + shift + (skip ? skip[i] : 0);
    y[i] = relu && value < 0 ? 0 : value;
  }
}

// `gated` gets the gradient from before the ReLU. Without a ReLU, `y` is null.
extern "C" __global__ void gradient_sums(
    int rows, int channels, float2* parts, const float* __restrict__ x, const float* __restrict__ y,
    const float* __restrict__ dy, float* __restrict__ gated, const float2* __restrict__ statistics) {
  int c = channel();
  float2 own = {0, 0};
#pragma unroll 4
  FOR_EACH_ROW(i) {
    float given = dy[i], gradient = gated[i] = !y || y[i] > 0 ? given : 0;
    own.x += gradient, own.y += gradient * (x[i] - statistics[c].x) * statistics[c].y;
  }
  write_part(own, parts, channels);
}

extern "C" __global__ void input_gradient(
    int rows, int channels, const float2* parts, const float* __restrict__ x,
    const float* __restrict__ gated, float* __restrict__ dx, const float2* statistics,
    const float* gamma, float* dgamma, float* dbeta) {
  int c = channel();
  float2 sum = sum_of_parts(parts, channels);
  if (c >= channels) return;
  if (blockIdx.y == 0 && threadIdx.y == 0) dbeta[c] = sum.x, dgamma[c] = sum.y;
  float mean = statistics[c].x, inverse = statistics[c].y, scale = gamma[c] * inverse;
  float offset = sum.x / rows, slope = sum.y / rows * inverse;
#pragma unroll 4
  FOR_EACH_ROW(i) dx[i] = (gated[i] - offset - (x[i] - mean) * slope) * scale;
}
