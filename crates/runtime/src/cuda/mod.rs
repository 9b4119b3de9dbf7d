//! CUDA's runtime API. `functions` is the table of entry points, and the other files are by subject.

mod context;
mod copy;
mod device;
mod error;
pub(crate) mod fat_binary;
mod functions;
mod launch;
mod memory;
mod mirror;
mod module;
mod stream;

use std::collections::BTreeMap;

use ergscope_gpu_isa::Isa;
use ergscope_linux::{Caller, Kernel, LibraryCall};

use self::context::Context;
use self::error::{Error, Result};
use self::functions::FUNCTIONS;
use crate::driver::{Change, CommandId, Driver, Failure, Progress};
use crate::guest::{Arguments, Guest};
use crate::stub::{self, Export};

/// The number of libcudart's first function. OpenCL's lie below it.
const FIRST_FUNCTION: u64 = stub::FIRST_FUNCTION + 0x1000;
/// The numbers of the functions by which a program looks for NVIDIA's driver.
const FIRST_DRIVER_FUNCTION: u64 = FIRST_FUNCTION + 0x1000;
const DRIVER_FUNCTIONS: [&str; 5] =
    ["cuInit", "cuDriverGetVersion", "cuGetProcAddress", "cuGetProcAddress_v2", "cuGetExportTable"];
/// Commands and handles have the numbers above this, and OpenCL's have those below.
const FIRST_ID: u64 = 1 << 62;
/// Each major release has a name of its own, which is also the version of its symbols.
const VERSIONS: [&str; 3] = ["libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13"];

/// What all programs have made with the runtime.
#[derive(Default)]
pub(crate) struct Cuda {
    contexts: BTreeMap<Caller, Context>,
    ids: u64,
}

/// All that a function works with.
struct Api<'a> {
    context: &'a mut Context,
    ids: &'a mut u64,
    driver: &'a mut Driver,
    guest: Guest<'a>,
}

/// What a function gives the program.
enum Outcome {
    Status(Result),
    /// Anything else, or a status that is not to become the thread's last error.
    Value(u64),
}

impl From<Result> for Outcome {
    fn from(status: Result) -> Outcome {
        Outcome::Status(status)
    }
}

impl From<u64> for Outcome {
    fn from(value: u64) -> Outcome {
        Outcome::Value(value)
    }
}

/// Has `kernel` serve libcudart, and a libcuda that only tells users what to do instead.
pub(crate) fn install(kernel: &mut Kernel) {
    let export = |function: &functions::Function| Export { name: function.name, version: function.version };
    let exports: Vec<Export> = FUNCTIONS.iter().map(export).collect();
    kernel.provide_library(
        "libcudart",
        stub::shared_object("libcudart.so", &VERSIONS, &exports, FIRST_FUNCTION),
    );
    let exports = DRIVER_FUNCTIONS.map(|name| Export { name, version: None });
    kernel.provide_library(
        "libcuda",
        stub::shared_object("libcuda.so.1", &[], &exports, FIRST_DRIVER_FUNCTION),
    );
}

pub(crate) fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.name)
}

/// Whether a call is CUDA's, and not OpenCL's.
pub fn is_cuda(call: &LibraryCall) -> bool {
    call.number >= FIRST_FUNCTION
}

/// Whether a command is CUDA's.
pub(crate) fn owns(command: CommandId) -> bool {
    command > FIRST_ID
}

impl Cuda {
    fn api<'a>(&'a mut self, driver: &'a mut Driver, guest: Guest<'a>) -> Api<'a> {
        Api { context: self.contexts.entry(guest.caller).or_default(), ids: &mut self.ids, driver, guest }
    }

    /// Carries out the driver's current call.
    pub(crate) fn call<'a>(&'a mut self, driver: &'a mut Driver, mut guest: Guest<'a>, call: &LibraryCall) {
        let mut arguments = Arguments::of(call, &mut guest);
        if !self.contexts.contains_key(&guest.caller) {
            self.clear_away(driver, guest.kernel);
        }
        let mut api = self.api(driver, guest);
        let outcome = match FUNCTIONS.get((call.number - FIRST_FUNCTION) as usize) {
            None => Err(api.give_up(
                "the program opened NVIDIA's driver, libcuda.so.1, which is not simulated. If nvcc built it, its CUDA \
                 runtime is linked statically: rebuild it with `nvcc --cudart shared`, or with `ergscope cc`"
                    .into(),
            ))
            .into(),
            Some(_) if api.driver.device.isa != Isa::Ptx => Err(api.give_up(format!(
                "the program uses CUDA, which needs an NVIDIA GPU, and {} is none: run it with --gpu gtx480, v100 or \
                 h100, or without --gpu",
                api.driver.device.name
            )))
            .into(),
            Some(function) => (function.run)(&mut api, &mut arguments, call),
        };
        let result = match outcome {
            Outcome::Value(value) => value,
            Outcome::Status(Ok(())) => 0,
            Outcome::Status(Err(error)) => {
                if error != Error::NotReady {
                    api.context.thread(call).last_error = Some(error);
                }
                error as u64
            }
        };
        api.driver.calls.conclude(result, Failure { code: Error::InvalidValue as i32, address: None });
    }

    /// Frees the device memory of programs that have ended.
    fn clear_away(&mut self, driver: &mut Driver, kernel: &mut Kernel) {
        self.contexts.retain(|&caller, context| {
            let has_ended = context.sequels.is_empty() && kernel.caller_memory(caller).is_none();
            if has_ended {
                context.mirrors.clear();
                Api { context, ids: &mut self.ids, driver, guest: Guest::new(kernel, caller) }.reset();
            }
            !has_ended
        });
    }

    /// Hears of a command's progress.
    pub(crate) fn note(&mut self, driver: &mut Driver, kernel: &mut Kernel, change: Change) {
        let owner = self.contexts.iter().find(|(_, context)| context.sequels.contains_key(&change.command));
        if let Some((&owner, _)) = owner.filter(|_| change.progress != Progress::Started) {
            self.api(driver, Guest::new(kernel, owner)).command_ended(change.command);
        }
    }
}

impl Api<'_> {
    fn new_id(&mut self) -> u64 {
        *self.ids += 1;
        FIRST_ID + *self.ids
    }

    /// Ends the run, where an error code would leave the user guessing.
    fn give_up(&mut self, reason: String) -> Error {
        self.guest.kernel.give_up(reason);
        Error::NotSupported
    }

    /// Writes a result.
    fn give(&mut self, address: u64, bytes: &[u8]) -> Result {
        error::require(address != 0, Error::InvalidValue)?;
        Ok(self.guest.write(address, bytes)?)
    }

    fn give_int(&mut self, address: u64, value: u32) -> Result {
        self.give(address, &value.to_le_bytes())
    }

    fn give_words(&mut self, address: u64, words: &[u64]) -> Result {
        self.give(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    /// Accepts a hint that the model does not follow.
    fn ignore(&mut self, what: &str) -> Result {
        self.guest.warn(format!("CUDA: {what} has no effect"));
        Ok(())
    }

    fn unsupported(&mut self, what: &str) -> Result {
        self.guest.warn(format!("CUDA: {what} are not simulated; the call returned cudaErrorNotSupported"));
        Err(Error::NotSupported)
    }
}
