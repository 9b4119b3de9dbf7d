// Where functions run and variables live. Outside a .cu file these mean nothing.
#pragma once

#include <limits.h>
#include <stddef.h>

#define CUDA_VERSION 12000
#define CUDART_VERSION 12000
#define CUDARTAPI
#define CUDART_CB
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __grid_constant__

#ifdef __CUDA__
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((unavailable("clang has no __managed__ variables: use cudaMallocManaged")))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __launch_bounds__(...)
#endif

#define __ON_DEVICE static __device__ __forceinline__
#define __ON_BOTH static __host__ __device__ __forceinline__
