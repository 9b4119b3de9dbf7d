//! Uses the host's newer instructions where it has them.
//!
//! `cargo install` builds for the oldest x86-64, where the core's cycle takes 8% more instructions.
//! Calling code that was built for newer hosts is why this module is unsafe.

#![allow(unsafe_code)]

/// Calls `work`. What is inlined into it may use AVX2 and BMI2.
#[inline(always)]
pub(crate) fn with_newer_instructions<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
    {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn call<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the host has each of the features.
        return unsafe { call(work) };
    }
    work()
}
