//! The table of libcudart's functions.

use ergscope_linux::LibraryCall;

use super::copy::Rows;
use super::device::{Release, check_ordinal};
use super::error::{Error, require};
use super::launch::Configuration;
use super::memory::Kind::{Device, Managed, Mapped, Pinned};
use super::stream::Sequel;
use super::{Api, Outcome};
use crate::guest::Arguments;

/// CUDA 13.0, which every supported release accepts as its driver.
const DRIVER_VERSION: u32 = 13_000;
const RUNTIME_VERSION: u32 = 12_000;
/// An index into the library's versions.
const CUDA_13: usize = 2;

pub(super) struct Function {
    pub(super) name: &'static str,
    /// The only release that gets it. It must come before the function of that name for the others.
    pub(super) version: Option<usize>,
    pub(super) run: fn(&mut Api, &mut Arguments, &LibraryCall) -> Outcome,
}

/// The registers that stay unused before a structure that is passed on the stack.
type Unused = [u64; 5];

/// `name(parameters) => expression;`, or `name@VERSION(…)`. The parameters are taken from the call in order.
macro_rules! functions {
    (|$api:ident, $call:ident| $($name:ident $(@$only:ident)? ($($parameter:tt $(: $type:ty)?),*) => $body:expr;)*) => {
        &[$(Function {
            name: stringify!($name),
            version: [$(Some($only),)? None][0],
            run: |#[allow(unused)] $api, #[allow(unused)] arguments, #[allow(unused)] $call| {
                $(let $parameter $(: $type)? = arguments.take();)*
                $body.into()
            },
        }),*]
    };
}

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = functions! { |cu, call|
    // What the compiler calls.
    __cudaRegisterFatBinary(wrapper) => cu.register_binary(wrapper);
    __cudaRegisterFatBinaryEnd() => Ok(());
    __cudaUnregisterFatBinary(binary) => cu.unregister_binary(binary);
    __cudaRegisterFunction(binary, host, _: u64, name) => cu.register_symbol(binary, host, name);
    __cudaRegisterVar(binary, host, _: u64, name) => cu.register_symbol(binary, host, name);
    __cudaRegisterManagedVar(binary, host, _: u64, name) => cu.register_managed(binary, host, name);
    __cudaInitModule() => 1;
    __cudaPushCallConfiguration(grid, block, shared, stream) => cu.push_configuration(call, Configuration { grid, block, shared, stream });
    __cudaPopCallConfiguration(places) => cu.pop_configuration(call, places);
    __cudaGetKernel(out, function) => cu.give_words(out, &[function]);
    __cudaLaunchKernel(function, grid, block, arguments, shared, stream) => cu.launch(call, function, Configuration { grid, block, shared, stream }, arguments);

    // Errors.
    cudaGetLastError() => cu.last_error(call, true);
    cudaPeekAtLastError() => cu.last_error(call, false);
    cudaGetErrorName(code) => cu.error_name(code);
    cudaGetErrorString(code) => cu.error_text(code);

    // The device.
    cudaDriverGetVersion(out) => cu.give_int(out, DRIVER_VERSION);
    cudaRuntimeGetVersion@CUDA_13(out) => cu.give_int(out, DRIVER_VERSION);
    cudaRuntimeGetVersion(out) => cu.give_int(out, RUNTIME_VERSION);
    cudaGetDeviceCount(out) => cu.give_int(out, 1);
    cudaGetDevice(out) => cu.give_int(out, 0);
    cudaChooseDevice(out) => cu.give_int(out, 0);
    cudaSetDevice(device) => check_ordinal(device);
    cudaGetDeviceProperties@CUDA_13(out, device) => cu.give_properties(out, device, Release::Cuda13);
    cudaGetDeviceProperties(out, device) => cu.give_properties(out, device, Release::Cuda11);
    cudaGetDeviceProperties_v2(out, device) => cu.give_properties(out, device, Release::Cuda12);
    cudaDeviceGetAttribute(out, attribute, device) => cu.give_attribute(out, attribute, device);
    cudaDeviceCanAccessPeer(out, devices: [u32; 2]) => devices.into_iter().try_for_each(check_ordinal).and_then(|()| cu.give_int(out, 0));
    cudaDeviceGetLimit(out, limit) => cu.give_limit(out, limit);
    cudaDeviceSetLimit(limit, value) => cu.set_limit(limit, value);
    cudaDeviceGetStreamPriorityRange(outs: [u64; 2]) => outs.into_iter().try_for_each(|out| Ok(cu.guest.give(out, &[0; 4])?));
    cudaSetDeviceFlags() => Ok(()); // A waiting thread always sleeps, and host memory can always be mapped.
    cudaDeviceSetCacheConfig() => cu.ignore("cudaDeviceSetCacheConfig");
    cudaDeviceSetSharedMemConfig() => cu.ignore("cudaDeviceSetSharedMemConfig");
    cudaDeviceSynchronize() => cu.check_device().and_then(|()| cu.synchronize_device(Sequel::Nothing));
    cudaThreadSynchronize() => cu.check_device().and_then(|()| cu.synchronize_device(Sequel::Nothing));
    cudaDeviceReset() => cu.synchronize_device(Sequel::Reset);
    cudaThreadExit() => cu.synchronize_device(Sequel::Reset);
    cudaProfilerStart() => cu.ignore("cudaProfilerStart");
    cudaProfilerStop() => cu.ignore("cudaProfilerStop");

    // Memory.
    cudaMalloc(out, bytes) => cu.allocate(out, bytes, Device);
    cudaMallocAsync(out, bytes) => cu.allocate(out, bytes, Device);
    cudaMallocPitch(out, pitch, width, height) => cu.allocate_pitched(out, pitch, [width, height, 1]);
    cudaMalloc3D(out, _: Unused, extent) => cu.allocate_3d(out, extent);
    cudaMallocManaged(out, bytes) => cu.allocate(out, bytes, Managed);
    cudaMallocHost(out, bytes) => cu.allocate(out, bytes, Pinned);
    cudaHostAlloc(out, bytes, flags) => cu.allocate_on_host(out, bytes, flags);
    cudaHostRegister(address, bytes, flags) => cu.register_host(address, bytes, flags);
    cudaHostUnregister(address) => cu.unregister_host(call, address);
    cudaHostGetDevicePointer(out, host) => cu.device_pointer(out, host);
    cudaFree(address) => cu.free(call, address, &[Device, Managed], None);
    cudaFreeAsync(address, stream) => cu.free(call, address, &[Device, Managed], Some(stream));
    cudaFreeHost(address) => cu.free(call, address, &[Pinned, Mapped], None);
    cudaMemGetInfo(free, total) => cu.memory_info(free, total);
    cudaPointerGetAttributes(out, address) => cu.pointer_attributes(out, address);
    cudaMemPrefetchAsync() => cu.ignore("cudaMemPrefetchAsync");
    cudaMemAdvise() => cu.ignore("cudaMemAdvise");

    // Copies and fills.
    cudaMemcpy(ends, bytes, kind) => cu.copy_linear(call, ends, bytes, kind, None);
    cudaMemcpyAsync(ends, bytes, kind, stream) => cu.copy_linear(call, ends, bytes, kind, Some(stream));
    cudaMemcpy2D(ends, width, height, kind) => cu.copy(call, ends, [width, height, 1], kind, None);
    cudaMemcpy2DAsync(ends, width, height, kind, stream) => cu.copy(call, ends, [width, height, 1], kind, Some(stream));
    cudaMemcpy3D(parameters) => cu.copy_3d(call, parameters, None);
    cudaMemcpy3DAsync(parameters, stream) => cu.copy_3d(call, parameters, Some(stream));
    cudaMemset(to, byte, bytes) => cu.fill(call, Rows::one(to), byte, [bytes, 1, 1], None);
    cudaMemsetAsync(to, byte, bytes, stream) => cu.fill(call, Rows::one(to), byte, [bytes, 1, 1], Some(stream));
    cudaMemset2D(to, byte, width, height) => cu.fill(call, to, byte, [width, height, 1], None);
    cudaMemset2DAsync(to, byte, width, height, stream) => cu.fill(call, to, byte, [width, height, 1], Some(stream));
    cudaMemset3D(byte, _: Unused, to, extent) => cu.fill(call, Rows::pitched(to, [0; 3]), byte, extent, None);

    // Variables.
    cudaGetSymbolAddress(out, symbol) => cu.variable(symbol).and_then(|variable| cu.give_words(out, &[variable.address]));
    cudaGetSymbolSize(out, symbol) => cu.variable(symbol).and_then(|variable| cu.give_words(out, &[variable.size]));
    cudaMemcpyToSymbol(symbol, from, bytes, offset, kind) => cu.within_symbol(symbol, bytes, offset).and_then(|to| cu.copy_linear(call, [to, from], bytes, kind, None));
    cudaMemcpyFromSymbol(to, symbol, bytes, offset, kind) => cu.within_symbol(symbol, bytes, offset).and_then(|from| cu.copy_linear(call, [to, from], bytes, kind, None));
    cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream) => cu.within_symbol(symbol, bytes, offset).and_then(|to| cu.copy_linear(call, [to, from], bytes, kind, Some(stream)));
    cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream) => cu.within_symbol(symbol, bytes, offset).and_then(|from| cu.copy_linear(call, [to, from], bytes, kind, Some(stream)));

    // Kernels.
    cudaLaunchKernel(function, grid, block, arguments, shared, stream) => cu.launch(call, function, Configuration { grid, block, shared, stream }, arguments);
    cudaFuncGetAttributes(out, function) => cu.kernel_attributes(out, function);
    cudaFuncSetAttribute(function, attribute, value) => cu.set_kernel_attribute(function, attribute, value);
    cudaFuncSetCacheConfig() => cu.ignore("cudaFuncSetCacheConfig");
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(out, function, threads, shared) => cu.occupancy(out, function, threads, shared);
    cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(out, function, threads, shared) => cu.occupancy(out, function, threads, shared);

    // Streams. All have one priority.
    cudaStreamCreate(out) => cu.create_stream(out, 0);
    cudaStreamCreateWithFlags(out, flags) => cu.create_stream(out, flags);
    cudaStreamCreateWithPriority(out, flags) => cu.create_stream(out, flags);
    cudaStreamDestroy(stream) => cu.destroy_stream(call, stream);
    cudaStreamQuery(stream) => cu.query_stream(call, stream);
    cudaStreamSynchronize(stream) => cu.synchronize_stream(call, stream);
    cudaStreamWaitEvent(stream, event) => cu.wait_for_event(call, stream, event);
    cudaStreamAddCallback(stream, function, data) => cu.call_back(call, stream, function, [stream, 0, data]);
    cudaLaunchHostFunc(stream, function, data) => cu.call_back(call, stream, function, [data, 0, 0]);

    // Events.
    cudaEventCreate(out) => cu.create_event(out, 0);
    cudaEventCreateWithFlags(out, flags) => cu.create_event(out, flags);
    cudaEventDestroy(event) => cu.destroy_event(event);
    cudaEventRecord(event, stream) => cu.record_event(call, event, stream);
    cudaEventRecordWithFlags(event, stream) => cu.record_event(call, event, stream);
    cudaEventQuery(event) => cu.pending(event).and_then(|command| require(command.is_none(), Error::NotReady));
    cudaEventSynchronize(event) => cu.synchronize_event(event);
    cudaEventElapsedTime(out, start, end) => cu.elapsed_time(out, start, end);
    cudaEventElapsedTime_v2(out, start, end) => cu.elapsed_time(out, start, end);

    // The first calls of what is not simulated.
    cudaMallocArray() => cu.unsupported("arrays and textures");
    cudaMalloc3DArray() => cu.unsupported("arrays and textures");
    cudaCreateTextureObject() => cu.unsupported("arrays and textures");
    __cudaRegisterTexture() => cu.unsupported("arrays and textures");
    cudaGraphCreate() => cu.unsupported("graphs");
    cudaStreamBeginCapture() => cu.unsupported("graphs");
    cudaLaunchCooperativeKernel() => cu.unsupported("cooperative launches");
};
