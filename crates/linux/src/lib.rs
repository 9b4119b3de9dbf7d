//! Linux as a guest program sees it: processes, files and system calls.
