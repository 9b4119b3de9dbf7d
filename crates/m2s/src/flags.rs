//! The command line: flags with their values, then the guest and its arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use crate::error::{Error, unknown};
use crate::files::gpu::Family;
use crate::files::{context, dram, memory, network, x86};
use crate::ini::{choose, integer};

/// What follows a flag.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    File,
    Name,
    Count,
    Rate,
    Choice(&'static [&'static str]),
}

use Value::*;

const MODE: Value = Choice(&["functional", "detailed"]);
const PROCESSORS: &[&str] = &["x86", "si", "evg", "frm"];
const AMD: &[&str] = &["si", "evg"];
const MAX_RATE: f64 = 100.0;

/// The prefixes that a flag is for, the rest of its name, its values, and its meaning.
type Flag = (&'static [&'static str], &'static str, &'static [Value], &'static str);

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    (&["ctx"], "config", &[File], "Programs to run, besides the one on the command line"),
    (PROCESSORS, "sim", &[MODE], "Whether the architecture is timed. The default is functional"),
    (&["x86", "si", "evg", "frm", "mem", "net", "dram"], "config", &[File], "The model's settings"),
    (&["x86", "si", "evg", "frm", "mem", "net", "dram"], "report", &[File], "Where to write its statistics"),
    (&["max"], "time", &[Count], "Stop after N seconds of the host"),
    (PROCESSORS, "max-inst", &[Count], "Stop after N instructions"),
    (PROCESSORS, "max-cycles", &[Count], "Stop after N cycles"),
    (AMD, "max-kernels", &[Count], "Stop after N kernels"),
    (&["frm"], "max-functions", &[Count], "Stop after N kernels"),
    (&["x86"], "save-checkpoint", &[File], "Save the guests where a limit stops them"),
    (&["x86"], "load-checkpoint", &[File], "Go on from such a file"),
    (AMD, "calc", &[Name], "Plot each kernel's occupancy, in files whose names start with NAME"),
    (&["evg"], "report-kernel", &[File], "Where to write each kernel's counts"),
    (&["opencl"], "binary", &[File], "The Southern Islands kernels to use when the guest builds from source"),
    (&["mem"], "snapshot", &[Count, Count], "Plot loads and stores by period (cycles) and region (bytes)"),
    (&["net"], "sim", &[Name], "Run one network of the network file alone"),
    (&["net"], "injection-rate", &[Rate], "Messages that each end node sends in a cycle. The default is 0.001"),
    (&["net"], "msg-size", &[Count], "Their bytes. The default is 1"),
    (&["net"], "traffic-pattern", &[Choice(&["uniform", "command"])], "Random traffic, or the network's commands"),
    (&["net"], "visual", &[File], "Where to draw the networks, in Graphviz's language"),
    (&["dram"], "sim", &[Name], "Run one system of the DRAM file alone"),
    (&["net", "dram"], "max-cycles", &[Count], "The length of such a run"),
    (&["x86", "si", "evg"], "disasm", &[File], "List a file's machine code"),
    (&["si", "frm"], "dump-default-config", &[File], "Write a file with every default"),
    (&["emit"], "machine", &[File], "Write the machine as TOML, for `ergscope run --machine`"),
    (&["x86", "si", "evg", "frm", "mem", "net", "dram", "ctx-config"], "help", &[], "List a file's keys"),
];

/// Parts of the flags that cannot be honoured, and why.
const REFUSED: &[(&[&str], &str)] = &[
    (&["--arm-", "--mips-"], "Ergscope runs x86 programs only"),
    (&["--kpl-", "--hsa-"], "the GPUs are Southern Islands, Evergreen and Fermi"),
    (&["--frm-disasm"], "Ergscope runs NVIDIA's kernels as PTX, and cannot read Fermi's machine code"),
    (
        &["--trace", "--visual"],
        "there is no GTK viewer; `ergscope run --trace-pipeline` traces the pipeline for Konata",
    ),
    (
        &["--evg-kernel-binary"],
        "AMD's prebuilt Evergreen kernels cannot be loaded; let the guest build from source",
    ),
    (&["-faults"], "there is no fault injection"),
    (&["-debug"], "Ergscope writes none of Multi2Sim's logs"),
    (&["--x86-last-inst"], "a run cannot stop at an opcode; use --x86-max-inst"),
    (&["--net-dump-routes"], "routing tables are not written; --net-visual draws the graph"),
    (
        &["--cache-snapshot", "--mem-mod-access-trace", "--net-snapshot"],
        "of the snapshots there is only --mem-snapshot",
    ),
];

/// A checked command line.
#[derive(Debug)]
pub(crate) struct Flags {
    /// By name, without the dashes.
    given: BTreeMap<String, Vec<OsString>>,
    /// The guest and its arguments.
    pub(crate) command: Vec<OsString>,
}

/// Each flag's name, without the dashes, and its values.
fn known() -> impl Iterator<Item = (String, &'static [Value])> {
    let plain = ["help", "version"].map(|name| (name.to_string(), &[][..]));
    let each = |&(prefixes, rest, values, _): &Flag| {
        prefixes.iter().map(move |prefix| (format!("{prefix}-{rest}"), values))
    };
    FLAGS.iter().flat_map(each).chain(plain)
}

fn refuse(flag: &str) -> Error {
    if let Some((_, why)) = REFUSED.iter().find(|(parts, _)| parts.iter().any(|part| flag.contains(part))) {
        return Error::new(format!("{flag} is not supported: {why}"));
    }
    let names: Vec<String> = known().map(|(name, _)| format!("--{name}")).collect();
    Error::new(unknown("flag", flag, names.iter().map(String::as_str)))
}

impl Value {
    fn check(self, word: &OsString) -> Result<(), String> {
        let text = word.to_string_lossy();
        match self {
            File | Name if text.is_empty() || text.starts_with("--") => Err("its value is missing".into()),
            File | Name => Ok(()),
            Count => integer(&text).map(drop),
            Rate if text.parse().is_ok_and(|rate: f64| (0.0..=MAX_RATE).contains(&rate)) => Ok(()),
            Rate => Err(format!("{text:?} is not a number from 0 to {MAX_RATE}")),
            Choice(choices) => choose(&text, choices).map(drop),
        }
    }

    fn placeholder(self) -> String {
        match self {
            File => "FILE".into(),
            Name => "NAME".into(),
            Count => "N".into(),
            Rate => "RATE".into(),
            Choice(choices) => choices.join("|"),
        }
    }
}

impl Flags {
    pub(crate) fn parse(arguments: &[OsString]) -> Result<Flags, Error> {
        let (mut given, mut words) = (BTreeMap::new(), arguments.iter().cloned().peekable());
        while let Some(word) = words.next_if(|word| word.as_encoded_bytes().starts_with(b"-")) {
            let word = if word == "-h" { "--help".into() } else { word.to_string_lossy() };
            let (flag, attached) =
                word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            if flag == "--" {
                break;
            }
            let found = known().find(|(name, _)| flag.strip_prefix("--") == Some(name));
            let (name, kinds) = found.ok_or_else(|| refuse(flag))?;
            let mut values = attached.map(OsString::from).into_iter().chain(&mut words);
            let value = |kind: &Value| {
                let value = values.next().ok_or("its value is missing".to_string())?;
                kind.check(&value).map(|()| value)
            };
            let values = kinds.iter().map(value).collect::<Result<_, _>>();
            given.insert(name, values.map_err(|cause| Error::at(flag, cause))?);
        }
        Ok(Flags { given, command: words.collect() })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        self.given.get(name).map(|values| Path::new(&values[0]))
    }

    pub(crate) fn path_for(&self, prefix: &str, rest: &str) -> Option<&Path> {
        self.path(&format!("{prefix}-{rest}"))
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.path(name).map(|value| value.to_string_lossy().into())
    }

    pub(crate) fn counts(&self, name: &str) -> Vec<u64> {
        self.given.get(name).into_iter().flatten().filter_map(|value| integer(value.to_str()?).ok()).collect()
    }

    /// A limit of 0 is none.
    pub(crate) fn limit(&self, name: &str) -> Option<u64> {
        self.counts(name).first().copied().filter(|&limit| limit > 0)
    }

    pub(crate) fn is(&self, name: &str, choice: &str) -> bool {
        self.text(name).is_some_and(|value| value.eq_ignore_ascii_case(choice))
    }

    pub(crate) fn is_detailed(&self, prefix: &str) -> bool {
        self.is(&format!("{prefix}-sim"), "detailed")
    }

    pub(crate) fn is_any_detailed(&self) -> bool {
        PROCESSORS.iter().any(|prefix| self.is_detailed(prefix))
    }

    /// The machine's GPU: the one that is detailed, or else the first that any flag is for.
    pub(crate) fn family(&self) -> Result<Option<Family>, Error> {
        let mut detailed = Family::ALL.into_iter().filter(|family| self.is_detailed(family.prefix()));
        let is_named = |family: &Family| self.given.keys().any(|name| name.starts_with(family.prefix()));
        match (detailed.next(), detailed.next()) {
            (Some(first), Some(second)) => {
                let (first, second) = (first.prefix(), second.prefix());
                Err(Error::new(format!("a machine has one GPU: drop --{first}-sim or --{second}-sim")))
            }
            (first, _) => Ok(first.or_else(|| Family::ALL.into_iter().find(is_named))),
        }
    }

    /// Refuses flags that would have no effect beside the others.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let needs = |flags: &[&str], is_met: bool, what: &str| match flags.iter().find(|name| self.has(name))
        {
            Some(name) if !is_met => Err(Error::new(format!("--{name} needs {what}"))),
            _ => Ok(()),
        };
        for prefix in PROCESSORS {
            let timed = ["report", "max-cycles"].map(|rest| format!("{prefix}-{rest}"));
            needs(&[&timed[0], &timed[1]], self.is_detailed(prefix), &format!("--{prefix}-sim detailed"))?;
        }
        let any = "a detailed architecture, such as --x86-sim detailed";
        needs(&["mem-config"], self.is_any_detailed() || self.has("emit-machine"), any)?;
        needs(&["mem-report", "mem-snapshot"], self.is_any_detailed(), any)?;
        let traffic = ["net-injection-rate", "net-msg-size", "net-max-cycles", "net-traffic-pattern"];
        needs(&traffic, self.has("net-sim"), "--net-sim")?;
        needs(&["net-sim"], self.has("net-config"), "--net-config")?;
        needs(&["dram-config", "dram-report", "dram-max-cycles"], self.has("dram-sim"), "--dram-sim")?;
        needs(&["dram-sim"], self.has("dram-config"), "--dram-config")?;
        let has_guests = !self.command.is_empty() || self.has("ctx-config");
        needs(
            &["net-sim", "dram-sim", "x86-load-checkpoint"],
            !has_guests,
            "a command line without a program",
        )?;
        needs(&["x86-save-checkpoint"], has_guests || self.has("x86-load-checkpoint"), "a program")?;
        let is_region = |bytes: &u64| bytes.is_power_of_two() && (8..=1 << 40).contains(bytes);
        let is_valid =
            matches!(self.counts("mem-snapshot")[..], [period, bytes] if period > 0 && is_region(&bytes));
        needs(
            &["mem-snapshot"],
            is_valid,
            "a period from 1 up, and a region that is a power of two from 8 up",
        )
    }

    /// The files that the flags ask to be written.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Path> {
        const WRITTEN: [&str; 5] = ["-report", "-visual", "-calc", "-save-", "emit-"];
        let names = self.given.keys().filter(|name| WRITTEN.iter().any(|part| name.contains(part)));
        names.filter_map(|name| self.path(name))
    }

    /// The text that a flag asks for, if any does.
    pub(crate) fn help(&self) -> Option<String> {
        let schema = match self.given.keys().find(|name| name.ends_with("help"))?.as_str() {
            "x86-help" => x86::schema(),
            "si-help" => Family::SouthernIslands.schema(),
            "evg-help" => Family::Evergreen.schema(),
            "frm-help" => Family::Fermi.schema(),
            "mem-help" => memory::schema(),
            "net-help" => network::schema(),
            "dram-help" => dram::schema(),
            "ctx-config-help" => context::schema(),
            _ => return Some(usage()),
        };
        Some(schema.to_string())
    }
}

fn usage() -> String {
    let mut text = String::from("Usage: ergscope m2s [FLAGS] [PROGRAM [ARGS]...]\n\n");
    text += "Runs Multi2Sim 4.2's command lines and files on Ergscope's models. A link named m2s does the same.\n\n";
    for &(prefixes, rest, values, meaning) in FLAGS {
        let prefix =
            if let [only] = prefixes { only.to_string() } else { format!("{{{}}}", prefixes.join(",")) };
        let values: String = values.iter().map(|value| format!(" {}", value.placeholder())).collect();
        text += &format!("  --{prefix}-{rest}{values}\n      {meaning}\n");
    }
    text
}
