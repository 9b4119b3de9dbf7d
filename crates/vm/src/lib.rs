//! Guest memory: frames, address spaces and the software TLB.
