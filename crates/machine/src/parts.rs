//! Machines that a program puts together, by changing the public fields of another.

use serde::Serialize;

use crate::document::parse_made;
use crate::{Error, Machine, OsConfig, ProcessorId};

/// In the shape of a machine file.
#[derive(Serialize)]
struct Parts<'a> {
    name: &'a str,
    cpu: Processor<'a>,
    mem: &'a ergscope_memory::Config,
    gpu: Option<&'a ergscope_gpu::Config>,
    os: &'a OsConfig,
}

#[derive(Serialize)]
struct Processor<'a> {
    #[serde(flatten)]
    core: &'a ergscope_cpu::Config,
    id: &'a ProcessorId,
}

impl Machine {
    /// A checked machine of this one's `name`, `cpu`, `id`, `mem`, `gpu` and `os`, with the default power and
    /// thermal settings. Errors and its printed form give `source` as the place of those values.
    pub fn rebuilt(&self, source: &str) -> Result<Machine, Error> {
        let cpu = Processor { core: &self.cpu, id: &self.id };
        let parts = Parts { name: &self.name, cpu, mem: &self.mem, gpu: self.gpu.as_ref(), os: &self.os };
        let text = toml::to_string(&parts).map_err(|error| Error::at(source, error))?;
        Machine::of_tree(parse_made(source, &text)?)
    }
}
