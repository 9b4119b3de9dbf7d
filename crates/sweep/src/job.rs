//! One program at one point: all that a node needs to run it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::digest::{self, Digests, Input};

/// The binary that runs the jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Simulator {
    pub(crate) path: PathBuf,
    pub(crate) version: String,
}

impl Simulator {
    /// Results of another `version` are not reused.
    pub fn new(path: PathBuf, version: String) -> Simulator {
        Simulator { path, version }
    }
}

/// What a program asks of the simulator, at any point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Work {
    /// The simulator's arguments, from the subcommand on, but for the machine and the folder.
    pub(crate) words: Vec<String>,
    /// The variables that the simulator passes on to a guest. One without a value is unset.
    pub(crate) environment: BTreeMap<String, Option<String>>,
    /// The files that are known before it runs.
    pub(crate) inputs: Vec<Input>,
    /// The exit status that means success.
    pub(crate) status: u8,
    /// In seconds.
    pub(crate) timeout: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    /// The name of its folder.
    pub(crate) key: String,
    /// The program and the point, for messages.
    pub(crate) label: String,
    /// The digest of its machine file, and what its results call that machine.
    pub(crate) machine: String,
    pub(crate) machine_name: String,
    pub(crate) work: Work,
}

impl Work {
    /// Whether it runs a program, where a replay reads only its traces.
    pub(crate) fn has_guest(&self) -> bool {
        self.words.first().is_some_and(|subcommand| subcommand == "run")
    }

    /// Names all that decides its results, bar the machine and the files that the guest turns out to open.
    pub(crate) fn digest(&self, digests: &mut Digests) -> String {
        let Work { words, environment, inputs, status, timeout: _ } = self;
        let contents: Vec<String> = inputs.iter().map(|input| digests.of(input)).collect();
        digest::of_text(&serde_json::json!([words, environment, contents, status]).to_string())
    }
}
