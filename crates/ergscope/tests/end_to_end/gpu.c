/* A guest for the tests of the GPU's timing. Its argument names what it does. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BYTES (1 << 20)

static const char *source =
    "kernel void scan(global uint4 *data) { uint4 x = data[get_global_id(0)]; if (x.x + x.y + x.z + x.w == 1) *data = 2; }"
    "kernel void endless(volatile global uint *data) { while (*data != 1); }";

static cl_command_queue queue;
static cl_program program;
static cl_mem buffer;
static char host[BYTES];

static cl_event launch(const char *name, size_t items) {
    cl_event event;
    size_t group = 64;
    cl_kernel kernel = clCreateKernel(program, name, 0);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, 0, &items, &group, 0, 0, &event)) exit(1);
    clReleaseKernel(kernel);
    clFlush(queue);
    return event;
}

static long gpu_nanos(cl_event event) {
    cl_ulong start, end;
    clWaitForEvents(1, &event);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, 0);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, 0);
    return end - start;
}

static long cpu_nanos(void) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int at = 0; at < BYTES; at += 64) ((volatile char *)host)[at];
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, 0);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, 0);
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, 0);
    program = clCreateProgramWithSource(context, 1, &source, 0, 0);
    if (argc < 2 || clBuildProgram(program, 1, &device, "", 0, 0)) return 1;
    buffer = clCreateBuffer(context, 0, BYTES, 0, 0);

    if (!strcmp(argv[1], "launches")) {
        for (int count = atoi(argv[2]); count > 0; count--) clReleaseEvent(launch("scan", 256));
        clFinish(queue);
    } else if (!strcmp(argv[1], "contend")) {
        /* The times of the CPU and of the GPU to read their own memory: alone, and then at once. */
        for (int at = 0; at < BYTES; at += 4096) host[at] = 1;
        long cpu_alone = cpu_nanos(), gpu_alone = gpu_nanos(launch("scan", BYTES / 16));
        cl_event both = launch("scan", BYTES / 16);
        long cpu_beside = cpu_nanos();
        printf("%ld %ld %ld %ld\n", cpu_alone, gpu_alone, cpu_beside, gpu_nanos(both));
    } else if (!strcmp(argv[1], "copy")) {
        for (int at = 0; at < 16384; at += 64) host[at] = 1;
        clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 16384, host, 0, 0, 0);
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16384, host, 0, 0, 0);
    } else if (!strcmp(argv[1], "endless")) {
        ualarm(20, 0);
        gpu_nanos(launch("endless", 64));
    }
    return 0;
}
