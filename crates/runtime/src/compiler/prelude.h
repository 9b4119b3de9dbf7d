/* Included before every kernel source. The driver defines __ERGSCOPE_PRINT_BUFFER and __ERGSCOPE_PRINT_ROOM. */
#pragma clang system_header

/* A GPU has no variadic functions, so printf is a macro that copies its arguments' bytes to a buffer, whose layout
 * driver/printf.rs gives. The conditional promotes small integers and turns arrays into pointers. */
#define printf(...) ({ \
    uint __size = 0 __ERGSCOPE_EACH(__ERGSCOPE_MEASURE, __VA_ARGS__), __next = 1; \
    __global uint *__record = __ERGSCOPE_CLAIM(4 + __size); \
    __ERGSCOPE_EACH(__ERGSCOPE_PUT, __VA_ARGS__) \
    if (__record) { mem_fence(CLK_GLOBAL_MEM_FENCE); *(volatile __global uint *)__record = __size; } \
    __record ? 0 : -1; })

#define __ERGSCOPE_MEASURE(x) + 4 + (sizeof(1 ? (x) : (x)) + 3) / 4 * 4
#define __ERGSCOPE_PUT(x) { \
    __auto_type __value = 1 ? (x) : (x); \
    if (__record) { \
        __record[__next] = sizeof __value; \
        __builtin_memcpy(__record + __next + 1, &__value, sizeof __value); \
    } \
    __next += 1 + (sizeof __value + 3) / 4; }

#define __ERGSCOPE_CLAIM(size) ({ \
    volatile __global uint *__header = (volatile __global uint *)__ERGSCOPE_PRINT_BUFFER; \
    uint __start = __header[1] ? __ERGSCOPE_PRINT_ROOM : atomic_add(__header, size); \
    bool __fits = __start + size <= __ERGSCOPE_PRINT_ROOM; \
    if (!__fits) __header[1] = 1; \
    __fits ? (__global uint *)__header + 2 + __start / 4 : 0; })

/* Applies f to each of up to 32 arguments. */
#define __ERGSCOPE_EACH(f, ...) __ERGSCOPE_PICK(__VA_ARGS__, \
    32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, __VA_ARGS__)
#define __ERGSCOPE_PICK(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, \
    _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, count, ...) __ERGSCOPE_##count
#define __ERGSCOPE_1(f, x) f(x)
#define __ERGSCOPE_2(f, x, ...) f(x) __ERGSCOPE_1(f, __VA_ARGS__)
#define __ERGSCOPE_3(f, x, ...) f(x) __ERGSCOPE_2(f, __VA_ARGS__)
#define __ERGSCOPE_4(f, x, ...) f(x) __ERGSCOPE_3(f, __VA_ARGS__)
#define __ERGSCOPE_5(f, x, ...) f(x) __ERGSCOPE_4(f, __VA_ARGS__)
#define __ERGSCOPE_6(f, x, ...) f(x) __ERGSCOPE_5(f, __VA_ARGS__)
#define __ERGSCOPE_7(f, x, ...) f(x) __ERGSCOPE_6(f, __VA_ARGS__)
#define __ERGSCOPE_8(f, x, ...) f(x) __ERGSCOPE_7(f, __VA_ARGS__)
#define __ERGSCOPE_9(f, x, ...) f(x) __ERGSCOPE_8(f, __VA_ARGS__)
#define __ERGSCOPE_10(f, x, ...) f(x) __ERGSCOPE_9(f, __VA_ARGS__)
#define __ERGSCOPE_11(f, x, ...) f(x) __ERGSCOPE_10(f, __VA_ARGS__)
#define __ERGSCOPE_12(f, x, ...) f(x) __ERGSCOPE_11(f, __VA_ARGS__)
#define __ERGSCOPE_13(f, x, ...) f(x) __ERGSCOPE_12(f, __VA_ARGS__)
#define __ERGSCOPE_14(f, x, ...) f(x) __ERGSCOPE_13(f, __VA_ARGS__)
#define __ERGSCOPE_15(f, x, ...) f(x) __ERGSCOPE_14(f, __VA_ARGS__)
#define __ERGSCOPE_16(f, x, ...) f(x) __ERGSCOPE_15(f, __VA_ARGS__)
#define __ERGSCOPE_17(f, x, ...) f(x) __ERGSCOPE_16(f, __VA_ARGS__)
#define __ERGSCOPE_18(f, x, ...) f(x) __ERGSCOPE_17(f, __VA_ARGS__)
#define __ERGSCOPE_19(f, x, ...) f(x) __ERGSCOPE_18(f, __VA_ARGS__)
#define __ERGSCOPE_20(f, x, ...) f(x) __ERGSCOPE_19(f, __VA_ARGS__)
#define __ERGSCOPE_21(f, x, ...) f(x) __ERGSCOPE_20(f, __VA_ARGS__)
#define __ERGSCOPE_22(f, x, ...) f(x) __ERGSCOPE_21(f, __VA_ARGS__)
#define __ERGSCOPE_23(f, x, ...) f(x) __ERGSCOPE_22(f, __VA_ARGS__)
#define __ERGSCOPE_24(f, x, ...) f(x) __ERGSCOPE_23(f, __VA_ARGS__)
#define __ERGSCOPE_25(f, x, ...) f(x) __ERGSCOPE_24(f, __VA_ARGS__)
#define __ERGSCOPE_26(f, x, ...) f(x) __ERGSCOPE_25(f, __VA_ARGS__)
#define __ERGSCOPE_27(f, x, ...) f(x) __ERGSCOPE_26(f, __VA_ARGS__)
#define __ERGSCOPE_28(f, x, ...) f(x) __ERGSCOPE_27(f, __VA_ARGS__)
#define __ERGSCOPE_29(f, x, ...) f(x) __ERGSCOPE_28(f, __VA_ARGS__)
#define __ERGSCOPE_30(f, x, ...) f(x) __ERGSCOPE_29(f, __VA_ARGS__)
#define __ERGSCOPE_31(f, x, ...) f(x) __ERGSCOPE_30(f, __VA_ARGS__)
#define __ERGSCOPE_32(f, x, ...) f(x) __ERGSCOPE_31(f, __VA_ARGS__)
