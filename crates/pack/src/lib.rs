//! Reads and writes compressed files, and packs trees in place.
