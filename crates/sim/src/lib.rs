//! Builds a machine and runs programs on it.
