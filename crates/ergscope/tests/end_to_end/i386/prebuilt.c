/* `prebuilt WAY` runs the kernel of k.bin, and prints some of its results. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { ITEMS = 320, GROUP = 128 };
static int in[ITEMS], out[ITEMS], scale = 3;
static signed char bias = -5;
static unsigned char binary[4096];
static size_t length, offset = ITEMS - 2 * GROUP, items = 2 * GROUP, group = GROUP;

static int through_opencl(int from_source) {
    cl_device_id device;
    cl_int status;
    const char *source = "This is never compiled.";
    clGetDeviceIDs(NULL, CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = from_source
        ? clCreateProgramWithSource(context, 1, &source, NULL, &status)
        : clCreateProgramWithBinary(context, 1, &device, &length, &(const unsigned char *){binary}, NULL, &status);
    if (status || (status = clBuildProgram(program, 0, NULL, NULL, NULL, NULL))) return status;
    cl_kernel kernel = clCreateKernel(program, "k", &status);
    if (status) return status;
    cl_mem buffers[] = {clCreateBuffer(context, 0, sizeof out, NULL, NULL),
                        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof in, in, NULL)};
    for (int i = 0; i < 2; i++) clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
    clSetKernelArg(kernel, 2, sizeof(int[GROUP]), NULL);
    clSetKernelArg(kernel, 3, sizeof scale, &scale);
    clSetKernelArg(kernel, 4, sizeof bias, &bias);
    return clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &items, &group, 0, NULL, NULL)
        ?: clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL);
}

/* The device that Multi2Sim 5 has, or -1 for the system call of Multi2Sim 4. */
static int driver = -1;

static long request(int code, long a[5]) {
    return driver < 0 ? syscall(329, code, a[0], a[1], a[2], a[3], a[4]) : ioctl(driver, code, a);
}
#define ASK(code, ...) request(code, (long[5]){__VA_ARGS__})

static int through_driver(void) {
    long buffers[] = {ASK(2, sizeof out), ASK(2, sizeof in)}, program = ASK(7, 0);
    ASK(4, buffers[1], (long)in, sizeof in);
    ASK(8, program, (long)binary, length);
    long kernel = ASK(9, program, (long)"k");
    for (int i = 0; i < 2; i++) ASK(11, kernel, i, buffers[i], sizeof in);
    ASK(11, kernel, 2, 0, sizeof(int[GROUP]));
    ASK(10, kernel, 3, (long)&scale, sizeof scale);
    ASK(10, kernel, 4, (long)&bias, sizeof bias);
    long range = ASK(14, kernel, 1, (long)&offset, (long)&items, (long)&group);
    return ASK(16, range, 0, 2) ?: ASK(17, range) ?: ASK(3, (long)out, buffers[0], sizeof out);
}

int main(int argc, char **argv) {
    length = read(open("k.bin", O_RDONLY), binary, sizeof binary);
    for (int i = 0; i < ITEMS; i++) in[i] = i;
    if (!strcmp(argv[1], "ioctl") && (driver = open("/dev/southern-islands", O_RDWR)) < 0) return 1;
    int status = driver >= 0 || !strcmp(argv[1], "syscall") ? through_driver() : through_opencl(!strcmp(argv[1], "source"));
    printf("%d: %d %d %d %d\n", status, out[offset - 1], out[offset], out[offset + GROUP], out[ITEMS - 1]);
}
