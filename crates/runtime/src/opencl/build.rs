//! Building, compiling and linking programs. It takes no simulated time.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use ergscope_gpu_isa::{Isa, Module};

use super::context::Context;
use super::error::Error::{self, *};
use super::error::{Result, require};
use super::objects::Handle;
use super::program::{BuildStatus, Program};
use super::{Api, Notify};
use crate::compiler::{Binary, BuildError, Job, LARGEST_PROGRAM, Stage, check_options, links_library};
use crate::driver::Callback;
use crate::guest::{Argument, Arguments};

/// The errors with which a call reports a missing compiler, bad options, and a failure.
type Errors = [Error; 3];
const BUILD: Errors = [CompilerNotAvailable, InvalidBuildOptions, BuildProgramFailure];
const COMPILE: Errors = [CompilerNotAvailable, InvalidCompilerOptions, CompileProgramFailure];
const LINK: Errors = [LinkerNotAvailable, InvalidLinkerOptions, LinkProgramFailure];

/// Names a binary that takes the place of every source that the program builds, as under Multi2Sim.
/// It may be the program's variable or the simulator's.
const SUBSTITUTE_VARIABLE: &str = "M2S_OPENCL_BINARY";

fn read_substitute(path: &Path, isa: Isa) -> std::result::Result<Binary, BuildError> {
    let refuse = |why: String| {
        BuildError::Failed(format!("error: {SUBSTITUTE_VARIABLE}: {}: {why}\n", path.display()))
    };
    let file = path.metadata().map_err(|error| refuse(error.to_string()))?;
    if !file.is_file() || file.len() > LARGEST_PROGRAM {
        return Err(refuse("a binary must be a regular file of at most 256 MiB".into()));
    }
    let bytes = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
    let binary = Binary::of_program(&bytes, isa)
        .and_then(|binary| (binary.stage == Stage::Executable).then_some(binary).ok_or(None));
    binary.map_err(|why| refuse(why.unwrap_or_else(|| "it is no executable for this GPU".into())))
}

/// A list of devices and a line of options.
pub(super) struct Request {
    count: u32,
    devices: u64,
    options: u64,
}

impl Argument for Request {
    fn take(arguments: &mut Arguments) -> Request {
        Request { count: arguments.take(), devices: arguments.take(), options: arguments.take() }
    }
}

impl Api<'_> {
    pub(super) fn build_program(&mut self, handle: Handle, request: Request, notify: Notify) -> Result {
        let options = self.begin_rebuild(handle, request, notify)?;
        let program = self.objects.get::<Program>(handle)?;
        let directory = self.guest.directory();
        let substitute = self.guest.kernel.variable_of(self.guest.caller, SUBSTITUTE_VARIABLE);
        let substitute = substitute.map(OsString::from_vec).or_else(|| std::env::var_os(SUBSTITUTE_VARIABLE));
        let job = Job { options: &options, ..Job::new(Stage::Executable, &directory) };
        let built = match (&program.source, &program.binary) {
            (Some(_), _) if let Some(name) = substitute.filter(|name| !name.is_empty()) => {
                read_substitute(&directory.join(name), self.driver.device.isa)
            }
            (Some(source), _) => self.driver.compiler.build(&Job { source, ..job }),
            (_, Some(binary)) if binary.stage == Stage::Executable => {
                check_options(&options).map(|()| binary.clone())
            }
            (_, Some(binary)) => self.driver.compiler.build(&Job { objects: &[&binary.code], ..job }),
            (None, None) => return Err(InvalidOperation),
        };
        self.end_build(handle, options, built, BUILD, notify)
    }

    pub(super) fn compile_program(
        &mut self,
        handle: Handle,
        request: Request,
        count: u32,
        [programs, names]: [u64; 2],
        notify: Notify,
    ) -> Result {
        let options = self.begin_rebuild(handle, request, notify)?;
        require((count == 0) == (programs == 0) && (count == 0) == (names == 0), InvalidValue)?;
        let mut headers = Vec::new();
        for (program, name) in
            self.guest.words(programs, count)?.into_iter().zip(self.guest.words(names, count)?)
        {
            let source = self.objects.get::<Program>(program)?.source.as_deref().ok_or(InvalidOperation)?;
            headers.push((self.guest.text(name)?, source));
        }
        let source = self.objects.get::<Program>(handle)?.source.as_ref().ok_or(InvalidOperation)?;
        let directory = self.guest.directory();
        let job = Job { source, options: &options, headers: &headers, ..Job::new(Stage::Object, &directory) };
        let built = self.driver.compiler.build(&job);
        self.end_build(handle, options, built, COMPILE, notify)
    }

    /// A link that fails still gives a program, which has the log.
    pub(super) fn link_program(
        &mut self,
        context: Handle,
        request: Request,
        count: u32,
        programs: u64,
        notify: Notify,
    ) -> Result<(Handle, Result)> {
        self.objects.get::<Context>(context)?;
        let options = self.read_request(request, notify)?;
        require(count > 0 && programs != 0, InvalidValue)?;
        let bitcode = |program| {
            let binary = self.objects.get::<Program>(program)?.binary.as_ref();
            Ok(&binary.filter(|binary| binary.stage != Stage::Executable).ok_or(InvalidOperation)?.code[..])
        };
        let objects =
            self.guest.words(programs, count)?.into_iter().map(bitcode).collect::<Result<Vec<_>>>()?;
        let library = links_library(&options).map_err(|_| InvalidLinkerOptions)?;
        let stage = if library { Stage::Library } else { Stage::Executable };
        let built = self.driver.compiler.build(&Job { objects: &objects, ..Job::new(stage, "/".as_ref()) });
        let handle = self.create(Program { context, ..Program::default() }, Some(context))?;
        Ok((handle, self.end_build(handle, options, built, LINK, notify)))
    }

    fn read_request(&mut self, request: Request, notify: Notify) -> Result<String> {
        notify.check()?;
        self.check_devices(request.count, request.devices)?;
        Ok(if request.options == 0 { String::new() } else { self.guest.text(request.options)? })
    }

    fn begin_rebuild(&mut self, handle: Handle, request: Request, notify: Notify) -> Result<String> {
        let kernels = self.objects.get::<Program>(handle)?.kernels;
        let options = self.read_request(request, notify)?;
        require(kernels == 0, InvalidOperation).map(|()| options)
    }

    fn end_build(
        &mut self,
        handle: Handle,
        options: String,
        built: std::result::Result<Binary, BuildError>,
        [missing, bad_options, failed]: Errors,
        Notify { function, data }: Notify,
    ) -> Result {
        if function != 0 {
            self.objects.hold(handle);
            let callback = Callback { function, arguments: [handle, data, 0], keeps: Some(handle) };
            self.driver.calls.post(self.guest.caller, callback);
        }
        let program = self.objects.get_mut::<Program>(handle)?;
        program.unload(&mut self.driver.memory);
        program.options = options;
        program.binary.take_if(|_| program.source.is_some());
        let loaded = built.and_then(|binary| {
            let load = || Module::load(self.driver.device.isa, &binary.code, &mut self.driver.memory);
            let module = (binary.stage == Stage::Executable).then(load).transpose();
            program.module =
                module.map_err(|error| BuildError::Failed(format!("{}error: {error}\n", binary.log)))?;
            program.log = binary.log.clone();
            program.binary = Some(binary);
            Ok(())
        });
        program.status = if loaded.is_ok() { BuildStatus::Success } else { BuildStatus::Error };
        let Err(error) = loaded else { return Ok(()) };
        program.log = error.to_string();
        // Few programs print the log.
        let first_error = program.log.lines().find(|line| line.contains("error")).unwrap_or(&program.log);
        self.guest.warn(format!("an OpenCL program did not build: {first_error}"));
        Err(match error {
            BuildError::Missing(_) => missing,
            BuildError::Options(_) => bad_options,
            BuildError::Failed(_) => failed,
        })
    }
}
