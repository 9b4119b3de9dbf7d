/* Measures an NVIDIA GPU's load latency by a pointer chase, and its bandwidth by streams.
 *
 *   cc -O2 probe.c -lOpenCL -o probe
 *   ergscope run --gpu v100 -- ./probe chase 16 chase 2048 chase 16384
 *   ergscope run --gpu v100 -- ./probe read 64 triad 32
 *
 * A chase's size is in KiB, and a stream's in MiB for each array. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 128, GROUP = 256, STEPS = 1000, READS = 8 };

static const char *SOURCE =
    /* Links the lines into one ring, in a scattered order. The ring's start is written first. */
    "#define NODE(k) (ring + (k) * 1000003ul % get_global_size(0) * 16)\n"
    "kernel void link(global ulong *ring) { *NODE(get_global_id(0)) = (ulong)NODE(get_global_id(0) + 1); }\n"
    "#define NOW ({ ulong t; __asm__ volatile(\"mov.u64 %0, %%clock64;\" : \"=l\"(t) :: \"memory\"); t; })\n"
    "kernel void chase(global ulong *p, global ulong *out, uint warm, uint steps) {\n"
    "    for (uint i = 0; i < warm; i++) p = (global ulong *)*p;\n"
    "    ulong start = NOW;\n"
    "    _Pragma(\"unroll 20\") for (uint i = 0; i < steps; i++) p = (global ulong *)*p;\n"
    "    out[1] = (ulong)p;\n"
    "    out[0] = NOW - start;\n"
    "}\n"
    "kernel void read(global double *a, global double *b, global double *c) {\n"
    "    double sum = 0;\n"
    "    for (uint i = 0; i < 8; i++) sum += a[get_global_id(0) + i * get_global_size(0)];\n"
    "    if (sum == 12345) *b = sum;\n"
    "}\n"
    "kernel void triad(global double *a, global double *b, global double *c) {\n"
    "    size_t i = get_global_id(0);\n"
    "    a[i] = b[i] * 3 + c[i];\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static void check(cl_int error) {
    if (error) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(1);
    }
}

static cl_mem buffer(size_t bytes) {
    cl_int error;
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    check(error);
    return memory;
}

/* Runs a kernel on some buffers and then some numbers, and returns its nanoseconds. */
static double run(const char *name, size_t items, int buffers, cl_mem *memory, int numbers, cl_uint *values) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    for (int i = 0; i < buffers; i++) check(clSetKernelArg(kernel, i, sizeof *memory, memory + i));
    for (int i = 0; i < numbers; i++) check(clSetKernelArg(kernel, buffers + i, sizeof *values, values + i));
    size_t group = items % GROUP ? 1 : GROUP;
    cl_event event;
    cl_ulong start, end;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, &event));
    check(clFinish(queue));
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    return end - start;
}

/* The timed steps follow a whole lap. */
static void chase(size_t kib) {
    size_t lines = kib * 1024 / LINE;
    cl_mem memory[] = {buffer(lines * LINE), buffer(16)};
    cl_ulong cycles;
    run("link", lines, 1, memory, 0, NULL);
    run("chase", 1, 2, memory, 2, (cl_uint[]){lines, STEPS});
    check(clEnqueueReadBuffer(queue, memory[1], CL_TRUE, 0, sizeof cycles, &cycles, 0, NULL, NULL));
    printf("chase of %zu KiB: %.1f cycles\n", kib, (double)cycles / STEPS);
}

/* The time of a launch that does next to nothing is taken off. A first pass leaves the caches full of other lines. */
static void stream(const char *name, size_t mib) {
    int triad = !strcmp(name, "triad");
    size_t bytes = mib << 20, items = bytes / sizeof(double) / (triad ? 1 : READS);
    cl_mem first[] = {buffer(bytes), buffer(bytes), buffer(bytes)}, second[] = {buffer(bytes), buffer(bytes), buffer(bytes)};
    if (triad) run(name, items, 3, first, 0, NULL);
    double nanoseconds = run(name, items, 3, second, 0, NULL) - run(name, 1, 3, first, 0, NULL);
    printf("%s of %zu MiB: %.0f GB/s\n", name, mib, (triad ? 3 : 1) * bytes / nanoseconds);
}

int main(int count, char **words) {
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    for (int i = 1; i + 1 < count; i += 2) {
        if (!strcmp(words[i], "chase")) chase(atol(words[i + 1]));
        else stream(words[i], atol(words[i + 1]));
    }
}
