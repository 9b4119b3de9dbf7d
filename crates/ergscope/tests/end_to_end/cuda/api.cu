// The runtime's functions. nvcc builds this too.
#include <cassert>
#include <initializer_list>

#include "check.h"

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int total = 100;

struct Mixed { char small; double wide; short three[3]; };

__global__ void add(int *values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void sum_table() { atomicAdd(&total, table[threadIdx.x]); }
__global__ void unpack(char first, Mixed mixed, float4 four, double *out) { *out = first + mixed.wide + mixed.three[2] + four.w; }
__global__ void positive(int value) { assert(value > 0); }
__global__ void say(const char *word) { printf("%s %d %5.2f %lld\n", word, threadIdx.x, 0.5 * threadIdx.x, 1ll << 40); }
__global__ void slow_double(int *value, int turns) {
  for (volatile int turn = 0; turn < turns; turn = turn + 1) {}
  *value *= 2;
}
__global__ void reverse(int *values) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}
__global__ void stray(int *values) {
  if (threadIdx.x == 40) values[1 << 28] = 1;
  __syncthreads();
  values[threadIdx.x] = 1;
}

void properties() {
  cudaDeviceProp device;
  int units, blocks;
  OK(cudaGetDeviceProperties(&device, 0));
  OK(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  CHECK(units == device.multiProcessorCount && blocks * 256 == device.maxThreadsPerMultiProcessor);
  CHECK(device.warpSize == 32 && device.sharedMemPerBlock == 48 << 10 && device.totalGlobalMem >= 1 << 30);
  printf("%s %d.%d, %d SMs\n", device.name, device.major, device.minor, units);
}

void memory() {
  char in[3][5] = {"abcd", "efgh", "ijkl"}, out[3][5] = {}, *rows, *pinned;
  size_t pitch, before, after, all;
  OK(cudaMemGetInfo(&before, &all));
  OK(cudaMallocPitch(&rows, &pitch, 5, 3));
  OK(cudaMallocHost(&pinned, 15));
  OK(cudaMemcpy(pinned, in, 15, cudaMemcpyHostToHost));
  OK(cudaMemcpy2D(rows, pitch, pinned, 5, 5, 3, cudaMemcpyDefault));
  OK(cudaMemset2D(rows + 1, pitch, '-', 2, 2));
  OK(cudaMemcpy(rows + 2 * pitch, rows, 1, cudaMemcpyDeviceToDevice));
  OK(cudaMemcpy2D(out, 5, rows, pitch, 5, 3, cudaMemcpyDeviceToHost));
  CHECK(pitch == 512 && !memcmp(out, "a--d\0e--h\0ajkl", 15));
  OK(cudaFree(rows));
  OK(cudaFreeHost(pinned));
  OK(cudaMemGetInfo(&after, &all));
  CHECK(before == after && after < all);

  cudaMemcpy3DParms copy = {};
  OK(cudaMalloc3D(&copy.srcPtr, make_cudaExtent(8, 4, 3)));
  OK(cudaMemset3D(copy.srcPtr, 'x', make_cudaExtent(8, 4, 2)));
  copy.srcPos = make_cudaPos(1, 3, 1), copy.dstPtr = make_cudaPitchedPtr(out, 5, 5, 1);
  copy.extent = make_cudaExtent(2, 1, 2), copy.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&copy));
  CHECK(!memcmp(out, "xx-d\0\0\0-h", 10));

  int *both = managed<int>(2048), *mapped, *alias;
  OK(cudaHostAlloc(&mapped, 4, cudaHostAllocMapped));
  OK(cudaHostGetDevicePointer(&alias, mapped, 0));
  both[0] = 1, *mapped = 10;
  add<<<4, 256>>>(both, 2);
  add<<<1, 1>>>(alias, 5);
  OK(cudaDeviceSynchronize());
  CHECK(both[0] == 3 && both[1023] == 2 && both[1024] == 0 && *mapped == 15);
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, both + 7));
  CHECK(attributes.type == cudaMemoryTypeManaged);
  OK(cudaFree(both));
}

void symbols() {
  int value = 30;
  OK(cudaMemcpyToSymbol(table, &value, 4, 8));
  sum_table<<<1, 4>>>();
  OK(cudaMemcpyFromSymbol(&value, total, 4));
  CHECK(value == 137 && cudaMemcpyToSymbol(table, &value, 4, 16) == cudaErrorInvalidValue);
  CHECK(cudaMemcpyToSymbol(value, &value, 4) == cudaErrorInvalidSymbol);
  OK(cudaDeviceReset());
  OK(cudaMemcpyFromSymbol(&value, total, 4));
  CHECK(value == 100);
}

void launches() {
  double *sum = managed<double>(1);
  int *values = managed<int>(64);
  values[0] = 9;
  unpack<<<1, 1>>>(1, Mixed{0, 20, {0, 0, 300}}, make_float4(0, 0, 0, 4000), sum);
  reverse<<<1, 64, 256>>>(values);
  OK(cudaDeviceSynchronize());
  CHECK(*sum == 4321 && values[63] == 9);
  reverse<<<1, 64, 60 << 10>>>(values);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
  reverse<<<1, 64, 60 << 10>>>(values);
  OK(cudaDeviceSynchronize());
  CHECK(values[0] == 9);
}

void streams() {
  int *value = managed<int>(1);
  cudaStream_t first, second;
  cudaEvent_t start, end;
  float milliseconds;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  *value = 1;
  OK(cudaEventRecord(start, second));
  slow_double<<<1, 1, 0, second>>>(value, 3000);
  OK(cudaEventRecord(end, second));
  OK(cudaStreamWaitEvent(first, end, 0));
  OK(cudaLaunchHostFunc(first, [](void *value) { *(int *)value += 3; }, value));
  OK(cudaStreamDestroy(first));
  slow_double<<<1, 1>>>(value, 0);
  OK(cudaStreamSynchronize(0));
  OK(cudaEventQuery(end));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(*value == 10 && milliseconds > 0 && cudaStreamQuery(first) == cudaErrorInvalidResourceHandle);
}

void errors() {
  int *values, host[8];
  CHECK(cudaMalloc(&values, size_t(1) << 50) == cudaErrorMemoryAllocation && cudaSetDevice(1) == cudaErrorInvalidDevice);
  OK(cudaMalloc(&values, 16));
  CHECK(cudaMemcpy(values, host, 20, cudaMemcpyHostToDevice) == cudaErrorInvalidValue && cudaFree(host) == cudaErrorInvalidValue);
  add<<<1, 2048>>>(values, 1);
  CHECK(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
  CHECK(!strcmp(cudaGetErrorString(cudaGetLastError()), "invalid configuration argument"));
  OK(cudaGetLastError());
  add<<<1, 5>>>(values, 1);
  OK(cudaFree(values));
}

void faults() {
  int *values, host;
  OK(cudaMalloc(&values, 1024));
  stray<<<200, 128>>>(values);
  CHECK(cudaMemcpy(&host, values, 4, cudaMemcpyDeviceToHost) == cudaErrorIllegalAddress);
  CHECK(cudaGetLastError() == cudaErrorIllegalAddress && cudaMalloc(&values, 4) == cudaErrorIllegalAddress);
  OK(cudaDeviceReset());
  positive<<<1, 1>>>(1);
  OK(cudaDeviceSynchronize());
  positive<<<1, 1>>>(0);
  CHECK(!strcmp(cudaGetErrorName(cudaDeviceSynchronize()), "cudaErrorAssert"));
}

void printing() {
  char *word = managed<char>(8);
  strcpy(word, "thread");
  puts("before");
  say<<<1, 2>>>(word);
  OK(cudaDeviceSynchronize());
}

int main(int, char **argv) {
  PART(properties); PART(memory); PART(symbols); PART(launches); PART(streams); PART(errors); PART(faults); PART(printing);
  return 2;
}
