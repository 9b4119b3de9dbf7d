/* What Evergreen's kernels need besides the common prelude. */
#pragma clang system_header

#ifdef __R600__
/* libclc lacks these. A wavefront's accesses take effect in order, so a fence has only the compiler to hold back. */
#define mem_fence(flags) ({ (void)(flags); __asm__ volatile("" ::: "memory"); })
#define read_mem_fence mem_fence
#define write_mem_fence mem_fence
#define mad_hi(a, b, c) (mul_hi(a, b) + (c))
#endif

#ifdef __ERGSCOPE_RETURN_BUFFER
/* LLVM cannot compile a global atomic whose result is used. The hardware leaves that result in a return buffer, so
 * these fetch it from there. The address is RETURN_ADDRESS in gpu-isa's evergreen/global.rs. */
#define __ERGSCOPE_ATOMIC(type, name, arguments, ...) \
    static __attribute__((overloadable)) type __ergscope_##name(volatile __global type *p, ##__VA_ARGS__) { \
        atomic_##name arguments; \
        return *(volatile __global type *)0xfffff000; \
    } \
    static __attribute__((overloadable)) type __ergscope_##name(volatile __local type *p, ##__VA_ARGS__) { \
        return atomic_##name arguments; \
    }
#define __ERGSCOPE_BINARY(type, name) __ERGSCOPE_ATOMIC(type, name, (p, a), type a)
#define __ERGSCOPE_ATOMICS(type) \
    __ERGSCOPE_BINARY(type, add) __ERGSCOPE_BINARY(type, sub) __ERGSCOPE_BINARY(type, xchg) \
    __ERGSCOPE_BINARY(type, min) __ERGSCOPE_BINARY(type, max) \
    __ERGSCOPE_BINARY(type, and) __ERGSCOPE_BINARY(type, or) __ERGSCOPE_BINARY(type, xor) \
    __ERGSCOPE_ATOMIC(type, inc, (p)) __ERGSCOPE_ATOMIC(type, dec, (p)) \
    __ERGSCOPE_ATOMIC(type, cmpxchg, (p, a, b), type a, type b)
__ERGSCOPE_ATOMICS(int)
__ERGSCOPE_ATOMICS(unsigned)
__ERGSCOPE_BINARY(float, xchg)

#define atomic_add __ergscope_add
#define atom_add __ergscope_add
#define atomic_sub __ergscope_sub
#define atom_sub __ergscope_sub
#define atomic_xchg __ergscope_xchg
#define atom_xchg __ergscope_xchg
#define atomic_min __ergscope_min
#define atom_min __ergscope_min
#define atomic_max __ergscope_max
#define atom_max __ergscope_max
#define atomic_and __ergscope_and
#define atom_and __ergscope_and
#define atomic_or __ergscope_or
#define atom_or __ergscope_or
#define atomic_xor __ergscope_xor
#define atom_xor __ergscope_xor
#define atomic_inc __ergscope_inc
#define atom_inc __ergscope_inc
#define atomic_dec __ergscope_dec
#define atom_dec __ergscope_dec
#define atomic_cmpxchg __ergscope_cmpxchg
#define atom_cmpxchg __ergscope_cmpxchg
#endif
