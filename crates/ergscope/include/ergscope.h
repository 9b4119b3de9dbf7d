/* Markers for programs that run under Ergscope. docs/profiling.md describes them.
 *
 * Each is one no-operation instruction, so a program that has them runs anywhere, unchanged.
 * This file needs no library, and serves C and C++.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef ERGSCOPE_H
#define ERGSCOPE_H

#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__)) && !defined(__CUDA_ARCH__)
/* `nopl` with "ERG" and the code as its displacement. The compiler moves no memory access across it. */
#define ERGSCOPE_MARKER(code, name) \
    __asm__ __volatile__(".byte 0x0f, 0x1f, 0x80, " #code ", 0x47, 0x52, 0x45" : : "a"(name) : "memory")
#define ERGSCOPE_INLINE static __inline__ __attribute__((__always_inline__, __unused__))
#else
#define ERGSCOPE_MARKER(code, name) ((void)(name))
#define ERGSCOPE_INLINE static inline
#endif

/* The region of interest. With `--roi`, only what runs between these is timed and counted. */
ERGSCOPE_INLINE void ergscope_roi_begin(void) { ERGSCOPE_MARKER(1, 0); }
ERGSCOPE_INLINE void ergscope_roi_end(void) { ERGSCOPE_MARKER(2, 0); }

/* A phase of the whole machine. Spans of the same name add up; a null name numbers the span. */
ERGSCOPE_INLINE void ergscope_phase_begin(const char *name) { ERGSCOPE_MARKER(3, name); }
ERGSCOPE_INLINE void ergscope_phase_end(void) { ERGSCOPE_MARKER(4, 0); }

/* One call of an entry point, such as a task or a message handler, on this thread. They do not nest. */
ERGSCOPE_INLINE void ergscope_entry_begin(const char *name) { ERGSCOPE_MARKER(5, name); }
ERGSCOPE_INLINE void ergscope_entry_end(void) { ERGSCOPE_MARKER(6, 0); }

/* This thread only waits for work, as a scheduler that spins does. */
ERGSCOPE_INLINE void ergscope_idle_begin(void) { ERGSCOPE_MARKER(7, 0); }
ERGSCOPE_INLINE void ergscope_idle_end(void) { ERGSCOPE_MARKER(8, 0); }

/* While tracing is off, no function, entry point or phase is charged. The statistics still count. */
ERGSCOPE_INLINE void ergscope_trace_on(void) { ERGSCOPE_MARKER(9, 0); }
ERGSCOPE_INLINE void ergscope_trace_off(void) { ERGSCOPE_MARKER(10, 0); }

#endif
