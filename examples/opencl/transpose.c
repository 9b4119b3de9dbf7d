/* Runs the three kernels of transpose.cl, to show coalescing and bank conflicts in kernels.csv.
 *
 *     gcc -O2 transpose.c -o transpose -lOpenCL
 *     ergscope run -- ./transpose        (in the folder of transpose.cl)
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 256, TILE = 16 };

static void check(cl_int status, const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: OpenCL error %d\n", step, status);
        exit(1);
    }
}

static cl_program build(cl_context context, cl_device_id device) {
    const char *source = "#include \"transpose.cl\"\n";
    char options[64], log[4096] = "";
    snprintf(options, sizeof options, "-I. -DN=%d -DTILE=%d", N, TILE);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fputs(log, stderr);
    check(status, "building");
    return program;
}

int main(void) {
    static int in[N][N], out[N][N];
    for (int i = 0; i < N * N; i++) in[i / N][i % N] = i;

    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = build(context, device);
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof in, in, NULL);

    const char *names[] = {"direct", "tiled", "padded"};
    int wrong = 0;
    for (int k = 0; k < 3; k++) {
        const size_t items[] = {N, N}, group[] = {TILE, TILE};
        cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof out, NULL, NULL);
        cl_kernel kernel = clCreateKernel(program, names[k], NULL);
        check(clSetKernelArg(kernel, 0, sizeof input, &input), "passing the input");
        check(clSetKernelArg(kernel, 1, sizeof output, &output), "passing the output");
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, group, 0, NULL, NULL), "launching");
        check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL), "reading");
        for (int i = 0; i < N * N; i++) wrong += out[i % N][i / N] != i;
        clReleaseKernel(kernel);
        clReleaseMemObject(output);
    }
    printf("%d results are wrong\n", wrong);
    return wrong != 0;
}
