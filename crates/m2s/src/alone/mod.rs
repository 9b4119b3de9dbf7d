//! Runs of one component, without a guest.

pub(crate) mod coherence;
pub(crate) mod dram;
pub(crate) mod network;

/// The lines that a script's checks print, and how many failed.
#[derive(Debug, Default)]
pub(crate) struct Checks {
    pub(crate) text: String,
    pub(crate) failures: usize,
}

impl Checks {
    /// `found` says what there was instead, if the check failed.
    fn add(&mut self, command: &str, found: Option<String>) {
        self.failures += usize::from(found.is_some());
        let verdict = found.map_or("passed".into(), |found| format!("failed\n\tfound {found}"));
        self.text +=
            &format!(">>> check {} - {verdict}\n", command.split_whitespace().collect::<Vec<_>>().join(" "));
    }
}
