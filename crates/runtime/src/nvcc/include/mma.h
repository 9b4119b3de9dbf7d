// Warp-wide matrix multiplication on half floats, in the shapes 16x16x16, 32x8x16 and 8x32x16.
#pragma once

#include "cuda_fp16.h"

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major { enum { by_columns = 0 }; };
struct col_major { enum { by_columns = 1 }; };
enum layout_t { mem_row_major, mem_col_major };

template <class Use> struct __elements { enum { count = 16 }; };
template <> struct __elements<accumulator> { enum { count = 8 }; };

// One thread's share of a matrix.
template <class Use, int m, int n, int k, class T, class Layout = void> struct __align__(8) fragment {
  typedef T element_type;
  enum { num_elements = __elements<Use>::count };
  T x[num_elements];
};

template <class Fragment, class Value> __ON_DEVICE void fill_fragment(Fragment &matrix, const Value &value) {
  for (auto &element : matrix.x) element = value;
}

// The built-in functions take a layout only as a constant, and half floats as words.
#define __WMMA_INPUT(m, n, Use, builtin)                                                                      \
  template <class Layout>                                                                                     \
  __ON_DEVICE void load_matrix_sync(fragment<Use, m, n, 16, half, Layout> &to, const half *from, unsigned stride) { \
    builtin((int *)to.x, (const int *)from, stride, Layout::by_columns);                                      \
  }
#define __WMMA_ACCUMULATOR(m, n, T, Word, load, store, multiply)                                              \
  __ON_DEVICE void load_matrix_sync(fragment<accumulator, m, n, 16, T> &to, const T *from, unsigned stride, layout_t layout) { \
    if (layout == mem_row_major) load((Word *)to.x, (const Word *)from, stride, 0);                           \
    else load((Word *)to.x, (const Word *)from, stride, 1);                                                   \
  }                                                                                                           \
  __ON_DEVICE void store_matrix_sync(T *to, const fragment<accumulator, m, n, 16, T> &from, unsigned stride, layout_t layout) { \
    if (layout == mem_row_major) store((Word *)to, (Word *)from.x, stride, 0);                                \
    else store((Word *)to, (Word *)from.x, stride, 1);                                                        \
  }                                                                                                           \
  template <class A, class B>                                                                                 \
  __ON_DEVICE void mma_sync(fragment<accumulator, m, n, 16, T> &d, const fragment<matrix_a, m, n, 16, half, A> &a, \
                            const fragment<matrix_b, m, n, 16, half, B> &b, const fragment<accumulator, m, n, 16, T> &c) { \
    multiply((Word *)d.x, (const int *)a.x, (const int *)b.x, (const Word *)c.x, 2 * A::by_columns + B::by_columns, 0); \
  }
#define __WMMA(m, n, shape)                                                                                   \
  __WMMA_INPUT(m, n, matrix_a, shape##_ld_a)                                                                  \
  __WMMA_INPUT(m, n, matrix_b, shape##_ld_b)                                                                  \
  __WMMA_ACCUMULATOR(m, n, half, int, shape##_ld_c_f16, shape##_st_c_f16, shape##_mma_f16f16)                 \
  __WMMA_ACCUMULATOR(m, n, float, float, shape##_ld_c_f32, shape##_st_c_f32, shape##_mma_f32f32)
__WMMA(16, 16, __hmma_m16n16k16)
__WMMA(32, 8, __hmma_m32n8k16)
__WMMA(8, 32, __hmma_m8n32k16)

} // namespace wmma
} // namespace nvcuda
#endif
