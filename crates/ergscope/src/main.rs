//! A cycle-level simulator of CPU + GPU computers.

fn main() {}
