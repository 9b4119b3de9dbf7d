//! The table of every function that the usual `libOpenCL.so.1` exports.

use ergscope_linux::LibraryCall;

use super::buffer::Buffer;
use super::context::Context;
use super::error::Error::{self, *};
use super::error::Result;
use super::event::Event;
use super::kernel::Kernel;
use super::objects::{Handle, Kind};
use super::platform::{check_device, check_platform};
use super::program::Program;
use super::query::uint;
use super::queue::Queue;
use super::{Api, Outcome};
use crate::guest::{Argument, Arguments, Bits};

pub(super) const VERSIONS: [&str; 7] =
    ["OPENCL_1.0", "OPENCL_1.1", "OPENCL_1.2", "OPENCL_2.0", "OPENCL_2.1", "OPENCL_2.2", "OPENCL_3.0"];
const V1_0: usize = 0;
const V1_1: usize = 1;
const V1_2: usize = 2;
const V2_0: usize = 3;
const V2_1: usize = 4;
const V2_2: usize = 5;
const V3_0: usize = 6;

pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) version: usize,
    pub(super) run: fn(&mut Api, &mut Arguments, &LibraryCall) -> Outcome,
}

/// `VERSION name(parameters) => expression;`. The parameters are taken from the call in order, by their types. A
/// function that returns a pointer has one more, for its status.
macro_rules! functions {
    (|$api:ident, $call:ident| $($version:ident $name:ident($($parameter:pat),*) => $body:expr;)*) => {
        &[$(Function {
            name: stringify!($name),
            version: $version,
            run: |#[allow(unused)] $api, #[allow(unused)] arguments, #[allow(unused)] $call| {
                $(let $parameter = arguments.take();)*
                $body.into()
            },
        }),*]
    };
}

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = functions! { |cl, call|
    // The platform and the device.
    V1_0 clGetPlatformIDs(room, list, count) => cl.platforms(room, list, count);
    V1_0 clGetPlatformInfo(platform, query) => cl.platform_info(platform, query);
    V1_0 clGetDeviceIDs(platform, Bits(types), room, list, count) => cl.devices(platform, types, room, list, count);
    V1_0 clGetDeviceInfo(device, query) => cl.device_info(device, query);
    V1_2 clRetainDevice(device) => check_device(device);
    V1_2 clReleaseDevice(device) => check_device(device);
    V1_1 clRetainDeviceEXT(device) => check_device(device);
    V1_1 clReleaseDeviceEXT(device) => check_device(device);
    V1_2 clCreateSubDevices(device) => check_device(device).and(refuse(InvalidValue));
    V1_1 clCreateSubDevicesEXT(device) => check_device(device).and(refuse(InvalidValue));
    V1_0 clUnloadCompiler() => Result::Ok(());
    V1_2 clUnloadPlatformCompiler(platform) => check_platform(platform);
    V1_0 clGetExtensionFunctionAddress() => Outcome::Null;
    V1_2 clGetExtensionFunctionAddressForPlatform() => Outcome::Null;

    // Contexts.
    V1_0 clCreateContext(properties, count, devices, notify) => cl.create_context(properties, count, devices, notify);
    V1_0 clCreateContextFromType(properties, Bits(types), notify) => cl.create_context_from_type(properties, types, notify);
    V1_0 clRetainContext(context) => cl.retain::<Context>(context);
    V1_0 clReleaseContext(context) => cl.release::<Context>(context);
    V1_0 clGetContextInfo(context, query) => cl.context_info(context, query);

    // Queues.
    V1_0 clCreateCommandQueue(context, device, Bits(properties)) => cl.create_queue(context, device, properties);
    V2_0 clCreateCommandQueueWithProperties(context, device, list) => cl.create_queue_from_list(context, device, list);
    V1_0 clRetainCommandQueue(queue) => cl.retain::<Queue>(queue);
    V1_0 clReleaseCommandQueue(queue) => cl.release::<Queue>(queue);
    V1_0 clGetCommandQueueInfo(queue, query) => cl.queue_info(queue, query);
    V1_0 clFlush(queue) => cl.flush(queue);
    V1_0 clFinish(queue) => cl.finish(queue);
    V1_0 clEnqueueMarker(queue, event) => cl.enqueue_plain_marker(queue, event);
    V1_0 clEnqueueBarrier(queue) => cl.enqueue_plain_barrier(queue);
    V1_0 clEnqueueWaitForEvents(queue, count, list) => cl.enqueue_wait(queue, count, list);
    V1_2 clEnqueueMarkerWithWaitList(queue, order) => cl.enqueue_marker(queue, order);
    V1_2 clEnqueueBarrierWithWaitList(queue, order) => cl.enqueue_barrier(queue, order);

    // Buffers.
    V1_0 clCreateBuffer(context, Bits(flags), size, host) => cl.create_buffer(context, flags, size, host);
    V1_1 clCreateSubBuffer(buffer, Bits(flags), kind, region) => cl.create_sub_buffer(buffer, flags, kind, region);
    V1_0 clRetainMemObject(buffer) => cl.retain::<Buffer>(buffer);
    V1_0 clReleaseMemObject(buffer) => cl.release::<Buffer>(buffer);
    V1_0 clGetMemObjectInfo(buffer, query) => cl.buffer_info(buffer, query);
    V1_1 clSetMemObjectDestructorCallback(buffer, notify) => cl.set_destructor(call, buffer, notify);
    V1_0 clEnqueueReadBuffer(what, offset, size, host, order) => cl.read_buffer(what, offset, size, host, order);
    V1_0 clEnqueueWriteBuffer(what, offset, size, host, order) => cl.write_buffer(what, offset, size, host, order);
    V1_0 clEnqueueCopyBuffer(queue, buffers, offsets, size, order) => cl.copy_buffer(queue, buffers, offsets, size, order);
    V1_1 clEnqueueReadBufferRect(what, shape, host, order) => cl.read_rectangle(what, shape, host, order);
    V1_1 clEnqueueWriteBufferRect(what, shape, host, order) => cl.write_rectangle(what, shape, host, order);
    V1_1 clEnqueueCopyBufferRect(queue, buffers, shape, order) => cl.copy_rectangle(queue, buffers, shape, order);
    V1_2 clEnqueueFillBuffer(queue, buffer, pattern, part, order) => cl.fill_buffer(queue, buffer, pattern, part, order);
    V1_2 clEnqueueMigrateMemObjects(queue, count, list, Bits(flags), order) => cl.migrate(queue, count, list, flags, order);
    V1_0 clEnqueueMapBuffer(queue, buffer, wait, Bits(flags), part, order) => cl.map_buffer(queue, buffer, wait, flags, part, order);
    V1_0 clEnqueueUnmapMemObject(queue, buffer, pointer, order) => cl.unmap_buffer(queue, buffer, pointer, order);

    // Programs.
    V1_0 clCreateProgramWithSource(context, count, texts, sizes) => cl.program_from_source(context, count, texts, sizes);
    V1_0 clCreateProgramWithBinary(context, count, devices, lists) => cl.program_from_binary(context, count, devices, lists);
    V1_2 clCreateProgramWithBuiltInKernels(context, count, list, names) => cl.program_from_built_ins(context, count, list, names);
    V1_0 clRetainProgram(program) => cl.retain::<Program>(program);
    V1_0 clReleaseProgram(program) => cl.release::<Program>(program);
    V1_0 clBuildProgram(program, request, notify) => cl.build_program(program, request, notify);
    V1_2 clCompileProgram(program, request, count, headers, notify) => cl.compile_program(program, request, count, headers, notify);
    V1_2 clLinkProgram(context, request, count, programs, notify) => cl.link_program(context, request, count, programs, notify);
    V1_0 clGetProgramInfo(program, query) => cl.program_info(program, query);
    V1_0 clGetProgramBuildInfo(program, device, query) => cl.build_info(program, device, query);

    // Kernels.
    V1_0 clCreateKernel(program, name) => cl.create_kernel(program, name);
    V1_0 clCreateKernelsInProgram(program, room, list, count) => cl.create_kernels(program, room, list, count);
    V1_0 clRetainKernel(kernel) => cl.retain::<Kernel>(kernel);
    V1_0 clReleaseKernel(kernel) => cl.release::<Kernel>(kernel);
    V1_0 clSetKernelArg(kernel, index, size, value) => cl.set_argument(kernel, index, size, value);
    V1_0 clGetKernelInfo(kernel, query) => cl.kernel_info(kernel, query);
    V1_2 clGetKernelArgInfo(kernel, index, query) => cl.argument_info(kernel, index, query);
    V1_0 clGetKernelWorkGroupInfo(kernel, device, query) => cl.work_group_info(kernel, device, query);
    V1_0 clEnqueueNDRangeKernel(queue, kernel, rank, sizes, order) => cl.enqueue_kernel(queue, kernel, rank, sizes, order);
    V1_0 clEnqueueTask(queue, kernel, order) => cl.enqueue_task(queue, kernel, order);

    // Events.
    V1_1 clCreateUserEvent(context) => cl.create_user_event(context);
    V1_1 clSetUserEventStatus(event, status) => cl.set_user_event_status(event, status);
    V1_1 clSetEventCallback(event, status, notify) => cl.set_event_callback(call, event, status, notify);
    V1_0 clWaitForEvents(count, list) => cl.wait_for_events(count, list);
    V1_0 clRetainEvent(event) => cl.retain::<Event>(event);
    V1_0 clReleaseEvent(event) => cl.release::<Event>(event);
    V1_0 clGetEventInfo(event, query) => cl.event_info(event, query);
    V1_0 clGetEventProfilingInfo(event, query) => cl.profiling_info(event, query);

    // The device has no images, samplers or native kernels.
    V1_2 clCreateImage(context, Bits(_), rest) => cl.cannot_create::<3>(context, rest);
    V1_0 clCreateImage2D(context, Bits(_), rest) => cl.cannot_create::<5>(context, rest);
    V1_0 clCreateImage3D(context, Bits(_), rest) => cl.cannot_create::<7>(context, rest);
    V1_0 clGetSupportedImageFormats(context, Bits(_), rest) => cl.image_formats(context, rest);
    V1_0 clGetImageInfo() => refuse(InvalidMemObject);
    V1_0 clEnqueueReadImage(queue) => cl.lacks::<Queue>(queue);
    V1_0 clEnqueueWriteImage(queue) => cl.lacks::<Queue>(queue);
    V1_0 clEnqueueCopyImage(queue) => cl.lacks::<Queue>(queue);
    V1_0 clEnqueueCopyImageToBuffer(queue) => cl.lacks::<Queue>(queue);
    V1_0 clEnqueueCopyBufferToImage(queue) => cl.lacks::<Queue>(queue);
    V1_2 clEnqueueFillImage(queue) => cl.lacks::<Queue>(queue);
    V1_0 clEnqueueMapImage(queue, Unread, Unread, Bits(_), rest) => no_pointer::<7>(cl.lacks::<Queue>(queue), rest);
    V1_0 clCreateSampler(context, rest) => cl.cannot_create::<3>(context, rest);
    V1_0 clRetainSampler() => refuse(InvalidSampler);
    V1_0 clReleaseSampler() => refuse(InvalidSampler);
    V1_0 clGetSamplerInfo() => refuse(InvalidSampler);
    V1_0 clEnqueueNativeKernel(queue) => cl.lacks::<Queue>(queue);
    V1_0 clSetCommandQueueProperty(queue) => cl.lacks::<Queue>(queue);

    // No context is shared with OpenGL or EGL.
    V1_0 clCreateFromGLBuffer(Unread, Bits(_), rest) => no_pointer::<1>(refuse(InvalidContext), rest);
    V1_0 clCreateFromGLRenderbuffer(Unread, Bits(_), rest) => no_pointer::<1>(refuse(InvalidContext), rest);
    V1_2 clCreateFromGLTexture(Unread, Bits(_), rest) => no_pointer::<3>(refuse(InvalidContext), rest);
    V1_0 clCreateFromGLTexture2D(Unread, Bits(_), rest) => no_pointer::<3>(refuse(InvalidContext), rest);
    V1_0 clCreateFromGLTexture3D(Unread, Bits(_), rest) => no_pointer::<3>(refuse(InvalidContext), rest);
    V1_1 clCreateEventFromGLsyncKHR(rest) => no_pointer::<2>(refuse(InvalidContext), rest);
    V1_0 clGetGLObjectInfo() => refuse(InvalidGlObject);
    V1_0 clGetGLTextureInfo() => refuse(InvalidGlObject);
    V1_0 clGetGLContextInfoKHR() => refuse(InvalidOperation);
    V1_0 clEnqueueAcquireGLObjects() => refuse(InvalidContext);
    V1_0 clEnqueueReleaseGLObjects() => refuse(InvalidContext);
    V1_0 clCreateFromEGLImageKHR(context, Unread, Unread, Bits(_), rest) => cl.cannot_create::<1>(context, rest);
    V1_0 clCreateEventFromEGLSyncKHR(context, rest) => cl.cannot_create::<2>(context, rest);
    V1_0 clEnqueueAcquireEGLObjectsKHR(queue) => cl.lacks::<Queue>(queue);
    V1_0 clEnqueueReleaseEGLObjectsKHR(queue) => cl.lacks::<Queue>(queue);

    // Later versions of OpenCL.
    V2_0 clSVMAlloc() => Outcome::Null;
    V2_0 clSVMFree() => Outcome::Null;
    V2_0 clEnqueueSVMFree(queue) => cl.lacks::<Queue>(queue);
    V2_0 clEnqueueSVMMemcpy(queue) => cl.lacks::<Queue>(queue);
    V2_0 clEnqueueSVMMemFill(queue) => cl.lacks::<Queue>(queue);
    V2_0 clEnqueueSVMMap(queue) => cl.lacks::<Queue>(queue);
    V2_0 clEnqueueSVMUnmap(queue) => cl.lacks::<Queue>(queue);
    V2_1 clEnqueueSVMMigrateMem(queue) => cl.lacks::<Queue>(queue);
    V2_0 clSetKernelArgSVMPointer(kernel) => cl.lacks::<Kernel>(kernel);
    V2_0 clSetKernelExecInfo(kernel) => cl.lacks::<Kernel>(kernel);
    V2_0 clCreatePipe(context, Bits(_), rest) => cl.cannot_create::<3>(context, rest);
    V2_0 clGetPipeInfo() => refuse(InvalidMemObject);
    V2_0 clCreateSamplerWithProperties(context, rest) => cl.cannot_create::<1>(context, rest);
    V2_0 clGetKernelSubGroupInfoKHR(kernel) => cl.lacks::<Kernel>(kernel);
    V2_1 clGetKernelSubGroupInfo(kernel) => cl.lacks::<Kernel>(kernel);
    V2_1 clCloneKernel(kernel) => no_pointer(cl.lacks::<Kernel>(kernel), []);
    V2_1 clCreateProgramWithIL(context, rest) => cl.cannot_create::<2>(context, rest);
    V2_1 clSetDefaultDeviceCommandQueue(context) => cl.lacks::<Context>(context);
    V2_1 clGetHostTimer(device) => check_device(device).and(refuse(InvalidOperation));
    V2_1 clGetDeviceAndHostTimer(device) => check_device(device).and(refuse(InvalidOperation));
    V2_2 clSetProgramReleaseCallback(program) => cl.lacks::<Program>(program);
    V2_2 clSetProgramSpecializationConstant(program) => cl.lacks::<Program>(program);
    V3_0 clCreateBufferWithProperties(context, Unread, Bits(_), rest) => cl.cannot_create::<2>(context, rest);
    V3_0 clCreateImageWithProperties(context, Unread, Bits(_), rest) => cl.cannot_create::<3>(context, rest);
    V3_0 clSetContextDestructorCallback(context) => cl.lacks::<Context>(context);
};

/// An argument that a function passes over.
struct Unread;

impl Argument for Unread {
    fn take(arguments: &mut Arguments) -> Unread {
        arguments.take::<u64>();
        Unread
    }
}

fn refuse(error: Error) -> Result {
    Err(error)
}

/// Fails a function that returns a pointer. The `N` arguments before its status go unread.
fn no_pointer<const N: usize>(status: Result, _: [u64; N]) -> Outcome {
    Outcome::Pointer(0, status)
}

impl Api<'_> {
    /// The error of a function that the device does not have.
    fn lacks<T: Kind>(&self, handle: Handle) -> Result {
        self.objects.get::<T>(handle).and(Err(InvalidOperation))
    }

    fn cannot_create<const N: usize>(&self, context: Handle, rest: [u64; N]) -> Outcome {
        no_pointer(self.lacks::<Context>(context), rest)
    }

    fn image_formats(&mut self, context: Handle, [.., count]: [u64; 4]) -> Result {
        self.objects.get::<Context>(context)?;
        Ok(self.guest.give(count, &uint(0u32))?)
    }
}
