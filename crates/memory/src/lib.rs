//! Caches, coherence, prefetchers and TLBs.
