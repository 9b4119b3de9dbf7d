//! Decodes and executes x86 code, and cracks it into micro-ops.
