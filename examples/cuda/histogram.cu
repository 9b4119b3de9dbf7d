// Counts bytes twice: with atomics on global memory, and with a histogram in each block's shared memory.
#include <cstdio>
#include <vector>

constexpr int BINS = 256, BYTES = 1 << 17;

__global__ void in_global(const unsigned char *bytes, unsigned *bins) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < BYTES; i += gridDim.x * blockDim.x) atomicAdd(&bins[bytes[i]], 1);
}

__global__ void in_shared(const unsigned char *bytes, unsigned *bins) {
  __shared__ unsigned own[BINS];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < BYTES; i += gridDim.x * blockDim.x) atomicAdd(&own[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

int main() {
  std::vector<unsigned char> input(BYTES);
  std::vector<unsigned> expected(BINS), counted(BINS);
  for (unsigned i = 0; i < BYTES; i++) expected[input[i] = i * i * 2654435761u >> 24]++;

  unsigned char *bytes;
  unsigned *bins;
  cudaEvent_t start, end;
  cudaMalloc(&bytes, BYTES);
  cudaMalloc(&bins, BINS * sizeof *bins);
  cudaMemcpy(bytes, input.data(), BYTES, cudaMemcpyHostToDevice);
  cudaEventCreate(&start);
  cudaEventCreate(&end);

  for (auto kernel : {in_global, in_shared}) {
    cudaMemset(bins, 0, BINS * sizeof *bins);
    cudaEventRecord(start);
    kernel<<<32, BINS>>>(bytes, bins);
    cudaEventRecord(end);
    cudaMemcpy(counted.data(), bins, BINS * sizeof *bins, cudaMemcpyDeviceToHost);
    if (cudaGetLastError() != cudaSuccess || counted != expected) return 1;
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("%s memory: %.1f us\n", kernel == in_global ? "global" : "shared", milliseconds * 1000);
  }
}
