//! The statistics under `os.`.

ergscope_engine::counters! {
    pub(crate) struct Counters {
        /// System calls made.
        system_calls: "calls",
        /// System calls that the simulator does not know, and failed with ENOSYS.
        unknown_calls: "calls",
        /// Times that a hardware thread went from one software thread to another.
        context_switches: "switches",
        /// Times that a thread which could go on had to leave its hardware thread.
        preemptions: "switches",
        /// Times that a thread resumed on another hardware thread.
        migrations: "switches",
        /// Threads started, the first of each process included.
        threads: "threads",
        /// Processes started.
        processes: "processes",
        /// Programs loaded, at a launch or by exec.
        execs: "programs",
        /// Signals delivered.
        signals: "signals",
        /// Times that a thread slept on a futex.
        futex_waits: "waits",
        /// Pages made resident or copied on write.
        page_faults: "faults",
        /// Growth of the most guest memory in use at one time; over a whole run, that peak.
        peak_memory: "bytes",
    }
}
