/* The smallest useful OpenCL program: y = a x + y on the GPU, timed and checked.
 *
 *     gcc -O2 saxpy.c -o saxpy -lOpenCL
 *     ergscope run -- ./saxpy
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16 };

static const char *source = "kernel void saxpy(float a, global const float *x, global float *y) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    y[i] = a * x[i] + y[i];\n"
                            "}\n";

static void check(cl_int status, const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: OpenCL error %d\n", step, status);
        exit(1);
    }
}

int main(void) {
    static float x[COUNT], y[COUNT];
    const float a = 3;
    for (int i = 0; i < COUNT; i++) x[i] = i, y[i] = 1;

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "making a queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "saxpy", NULL);
    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, NULL);
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, NULL);
    check(clSetKernelArg(kernel, 0, sizeof a, &a), "passing a");
    check(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer), "passing x");
    check(clSetKernelArg(kernel, 2, sizeof y_buffer, &y_buffer), "passing y");

    size_t items = COUNT;
    cl_event done;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &done), "launching");
    check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "reading y");

    cl_ulong start, end;
    check(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL), "timing");
    check(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL), "timing");
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong += y[i] != a * i + 1;
    printf("%d of %d results are wrong; the kernel took %.1f us\n", wrong, COUNT, (end - start) / 1e3);
    return wrong != 0;
}
