//! OpenCL 1.2 without images. `functions` is the table of entry points, and the other files are by kind of object.

mod buffer;
mod build;
mod context;
mod error;
mod event;
mod functions;
mod kernel;
mod launch;
mod mapping;
mod objects;
mod platform;
mod program;
mod query;
mod queue;
mod transfer;

use ergscope_linux::{Kernel, LibraryCall};

pub(crate) use objects::Objects;

use self::error::{Error, Result, require};
use self::functions::{FUNCTIONS, VERSIONS};
use self::objects::Handle;
use crate::driver::{Change, Driver, Failure};
use crate::guest::{Argument, Arguments, Guest};
use crate::stub::{self, Export};

/// All that a function works with.
struct Api<'a> {
    objects: &'a mut Objects,
    driver: &'a mut Driver,
    guest: Guest<'a>,
}

/// A function of the program's, and the pointer to pass to it.
#[derive(Clone, Copy)]
struct Notify {
    function: u64,
    data: u64,
}

impl Notify {
    fn check(self) -> Result {
        require(self.function != 0 || self.data == 0, Error::InvalidValue)
    }
}

impl Argument for Notify {
    fn take(arguments: &mut Arguments) -> Notify {
        Notify { function: arguments.take(), data: arguments.take() }
    }
}

/// What a function gives the program.
enum Outcome {
    Status(Result),
    /// A handle or a pointer, and a status for the function's last argument.
    Pointer(u64, Result),
    /// A pointer, and no status.
    Null,
}

impl From<Result> for Outcome {
    fn from(status: Result) -> Outcome {
        Outcome::Status(status)
    }
}

impl From<Result<u64>> for Outcome {
    fn from(result: Result<u64>) -> Outcome {
        Outcome::Pointer(result.unwrap_or(0), result.map(drop))
    }
}

impl From<Result<(Handle, Result)>> for Outcome {
    fn from(result: Result<(Handle, Result)>) -> Outcome {
        let (handle, status) = result.unwrap_or_else(|error| (0, Err(error)));
        Outcome::Pointer(handle, status)
    }
}

/// Has `kernel` serve the library. 32-bit programs also get it in place of Multi2Sim's.
pub(crate) fn install(kernel: &mut Kernel) {
    let export =
        |function: &functions::Function| Export { name: function.name, version: Some(function.version) };
    let exports: Vec<Export> = FUNCTIONS.iter().map(export).collect();
    let (name, first) = ("libOpenCL.so.1", stub::FIRST_FUNCTION);
    kernel.provide_library("libOpenCL", stub::shared_object(name, &VERSIONS, &exports, first));
    for stem in ["libOpenCL", "libm2s-opencl"] {
        kernel.provide_library(stem, stub::shared_object_for_i386(name, &VERSIONS, &exports, first));
    }
}

/// Carries out the driver's current call.
pub(crate) fn call<'a>(
    objects: &'a mut Objects,
    driver: &'a mut Driver,
    mut guest: Guest<'a>,
    call: &LibraryCall,
) {
    let mut arguments = Arguments::of(call, &mut guest);
    let mut api = Api { objects, driver, guest };
    let outcome = match FUNCTIONS.get((call.number - stub::FIRST_FUNCTION) as usize) {
        Some(function) => (function.run)(&mut api, &mut arguments, call),
        None => Outcome::Status(Err(Error::InvalidOperation)),
    };
    let code = |status: Result| status.err().map_or(0, |error| error as i32);
    let (result, address) = match outcome {
        Outcome::Status(status) => (code(status) as u64, None),
        Outcome::Null => (0, None),
        Outcome::Pointer(pointer, status) => {
            let address = arguments.take();
            // There is nowhere left to report that this address is bad, but the user is warned.
            let _ = api.guest.give(address, &code(status).to_le_bytes());
            (pointer, Some(address))
        }
    };
    api.driver
        .calls
        .conclude(result, Failure { code: Error::ExecStatusErrorForEventsInWaitList as i32, address });
}

/// Tells a command's event of its progress.
pub(crate) fn note(objects: &mut Objects, driver: &mut Driver, kernel: &mut Kernel, change: Change) {
    if let Some(owner) = objects.owner(change.command) {
        let updated = Api { objects, driver, guest: Guest::new(kernel, owner) }.update_event(change);
        updated.expect("a command holds its event, which holds its queue");
    }
}

/// Gives up the object that a callback kept.
pub(crate) fn let_go(objects: &mut Objects, driver: &mut Driver, kernel: &mut Kernel, handle: Handle) {
    if let Some(owner) = objects.owner(handle) {
        Api { objects, driver, guest: Guest::new(kernel, owner) }.let_go(handle);
    }
}
