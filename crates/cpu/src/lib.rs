//! A cycle-level out-of-order core.
