//! Hints to the host's caches, which change nothing that is simulated.
//!
//! A GPU's wavefronts hold megabytes of registers, and each issues only now and then, so nearly all that an
//! instruction touches has left the host's nearer caches. Asking for many instructions' data at once overlaps the misses.

const LINE_BYTES: usize = 64;
/// Of a larger value, only the start is asked for.
const MAX_LINES: usize = 4;

/// Asks the host for the first lines of a value that will soon be used.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_lines(value, size_of_val(value).div_ceil(LINE_BYTES).min(MAX_LINES));
}

#[inline(always)]
#[cfg_attr(target_arch = "x86_64", allow(unsafe_code))]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch_lines<T: ?Sized>(value: &T, lines: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..lines {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(line * LINE_BYTES);
        // SAFETY: Every x86-64 has the instruction, and it has no effect but on speed, at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
    }
}
