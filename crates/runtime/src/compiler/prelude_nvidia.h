
/* What libclc lacks on NVIDIA's GPUs. */
#ifdef __NVPTX__
#define __ERGSCOPE_INLINE static inline __attribute__((always_inline, overloadable))

/* The launch puts the halves of the global offsets in %envreg0 to %envreg5, and the dimensions in %envreg6. */
#define __ERGSCOPE_ENVIRONMENT(n) ({ uint __word; __asm__("mov.u32 %0, %%envreg" #n ";" : "=r"(__word)); __word; })
#define __ERGSCOPE_OFFSET(low, high) ((ulong)__ERGSCOPE_ENVIRONMENT(high) << 32 | __ERGSCOPE_ENVIRONMENT(low))

__ERGSCOPE_INLINE size_t __ergscope_global_offset(uint __axis) {
    return __axis == 0 ? __ERGSCOPE_OFFSET(0, 1) : __axis == 1 ? __ERGSCOPE_OFFSET(2, 3) : __axis == 2 ? __ERGSCOPE_OFFSET(4, 5) : 0;
}
__ERGSCOPE_INLINE size_t __ergscope_global_id(uint __axis) { return get_global_id(__axis) + __ergscope_global_offset(__axis); }
__ERGSCOPE_INLINE uint __ergscope_work_dim(void) { return __ERGSCOPE_ENVIRONMENT(6); }
#define get_global_offset __ergscope_global_offset
#define get_global_id __ergscope_global_id
#define get_work_dim __ergscope_work_dim

/* libclc's native functions crash the back end. These use the special-function unit. */
#define __ERGSCOPE_APPROXIMATE(instruction, x) \
    ({ float __result; __asm__(instruction ".approx.f32 %0, %1;" : "=f"(__result) : "f"(x)); __result; })
#define __ERGSCOPE_HALVES(name, n) \
    __ERGSCOPE_INLINE float##n name(float##n __x) { return (float##n)(name(__x.lo), name(__x.hi)); }
#define __ERGSCOPE_NATIVE(name, value) \
    __ERGSCOPE_INLINE float name(float __x) { return value; } \
    __ERGSCOPE_HALVES(name, 2) __ERGSCOPE_HALVES(name, 4) __ERGSCOPE_HALVES(name, 8) __ERGSCOPE_HALVES(name, 16) \
    __ERGSCOPE_INLINE float3 name(float3 __x) { return (float3)(name(__x.xy), name(__x.z)); }

__ERGSCOPE_NATIVE(__ergscope_sin, __ERGSCOPE_APPROXIMATE("sin", __x))
__ERGSCOPE_NATIVE(__ergscope_cos, __ERGSCOPE_APPROXIMATE("cos", __x))
__ERGSCOPE_NATIVE(__ergscope_exp2, __ERGSCOPE_APPROXIMATE("ex2", __x))
__ERGSCOPE_NATIVE(__ergscope_log2, __ERGSCOPE_APPROXIMATE("lg2", __x))
__ERGSCOPE_NATIVE(__ergscope_tan, __ergscope_sin(__x) / __ergscope_cos(__x))
__ERGSCOPE_NATIVE(__ergscope_exp, __ergscope_exp2(__x * M_LOG2E_F))
__ERGSCOPE_NATIVE(__ergscope_exp10, __ergscope_exp2(__x * (M_LN10_F * M_LOG2E_F)))
__ERGSCOPE_NATIVE(__ergscope_log, __ergscope_log2(__x) * M_LN2_F)
__ERGSCOPE_NATIVE(__ergscope_log10, __ergscope_log2(__x) * (M_LN2_F * M_LOG10E_F))
#define native_sin __ergscope_sin
#define native_cos __ergscope_cos
#define native_tan __ergscope_tan
#define native_exp __ergscope_exp
#define native_exp2 __ergscope_exp2
#define native_exp10 __ergscope_exp10
#define native_log __ergscope_log
#define native_log2 __ergscope_log2
#define native_log10 __ergscope_log10
#define native_powr(x, y) __ergscope_exp2(__ergscope_log2(x) * (y))

/* Atomics on 64 bits. */
#define __ERGSCOPE_ATOMIC(space, type, name, instruction) \
    __ERGSCOPE_INLINE type name(volatile space type *__cell, type __value) { \
        __asm__ volatile(instruction " %0, [%1], %0;" : "+l"(__value) : "l"(__cell) : "memory"); \
        return __value; }
#define __ERGSCOPE_ATOMICS(space, atom, type, sign) \
    __ERGSCOPE_ATOMIC(space, type, atom_add, atom ".add.u64") __ERGSCOPE_ATOMIC(space, type, atom_xchg, atom ".exch.b64") \
    __ERGSCOPE_ATOMIC(space, type, atom_min, atom ".min" sign) __ERGSCOPE_ATOMIC(space, type, atom_max, atom ".max" sign) \
    __ERGSCOPE_ATOMIC(space, type, atom_and, atom ".and.b64") __ERGSCOPE_ATOMIC(space, type, atom_or, atom ".or.b64") \
    __ERGSCOPE_ATOMIC(space, type, atom_xor, atom ".xor.b64") \
    __ERGSCOPE_INLINE type atom_sub(volatile space type *__cell, type __value) { return atom_add(__cell, (type)-(ulong)__value); } \
    __ERGSCOPE_INLINE type atom_inc(volatile space type *__cell) { return atom_add(__cell, (type)1); } \
    __ERGSCOPE_INLINE type atom_dec(volatile space type *__cell) { return atom_add(__cell, (type)-1); } \
    __ERGSCOPE_INLINE type atom_cmpxchg(volatile space type *__cell, type __old, type __new) { \
        __asm__ volatile(atom ".cas.b64 %0, [%1], %0, %2;" : "+l"(__old) : "l"(__cell), "l"(__new) : "memory"); \
        return __old; }

/* Those hide clang's own declarations of the same names. */
#define __ERGSCOPE_DECLARE(space, type) \
    __attribute__((overloadable)) type atom_add(volatile space type *, type), atom_sub(volatile space type *, type), \
        atom_min(volatile space type *, type), atom_max(volatile space type *, type), atom_and(volatile space type *, type), \
        atom_or(volatile space type *, type), atom_xor(volatile space type *, type), atom_xchg(volatile space type *, type), \
        atom_inc(volatile space type *), atom_dec(volatile space type *), atom_cmpxchg(volatile space type *, type, type);
__ERGSCOPE_DECLARE(__global, int) __ERGSCOPE_DECLARE(__global, uint) __ERGSCOPE_DECLARE(__local, int) __ERGSCOPE_DECLARE(__local, uint)
__ERGSCOPE_ATOMICS(__global, "atom.global", long, ".s64") __ERGSCOPE_ATOMICS(__global, "atom.global", ulong, ".u64")
__ERGSCOPE_ATOMICS(__local, "atom.shared", long, ".s64") __ERGSCOPE_ATOMICS(__local, "atom.shared", ulong, ".u64")
#endif
