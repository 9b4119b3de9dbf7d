/* The GPU workload of `ergscope bench`: a tiled matrix product, `bench-gpu SIDE`.
 * It finds OpenCL at run time, so that building it needs no headers. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

static const char *SOURCE =
    "kernel void product(global const float *a, global const float *b, global float *c) {\n"
    "    local float left[16][16], right[16][16];\n"
    "    int x = get_local_id(0), y = get_local_id(1), side = get_global_size(0);\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    float sum = 0;\n"
    "    for (int tile = 0; tile < side; tile += 16) {\n"
    "        left[y][x] = a[row * side + tile + x];\n"
    "        right[y][x] = b[(tile + y) * side + column];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    c[row * side + column] = sum;\n"
    "}\n";

/* Every argument and result that is used here fits a register. */
typedef intptr_t Word;
#define CALL(name, ...) ((Word(*)(Word, ...))dlsym(library, #name))(__VA_ARGS__)

enum { DEVICE_TYPE_GPU = 4, MEM_READ_WRITE = 1 };

int main(int argc, char **argv) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    if (!library || argc != 2) return 2;
    const Word none = 0, one = 1;
    Word side = atoi(argv[1]), platform, device;
    CALL(clGetPlatformIDs, one, &platform, none);
    CALL(clGetDeviceIDs, platform, (Word)DEVICE_TYPE_GPU, one, &device, none);
    Word context = CALL(clCreateContext, none, one, &device, none, none, none);
    Word queue = CALL(clCreateCommandQueue, context, device, none, none);
    Word program = CALL(clCreateProgramWithSource, context, one, &SOURCE, none, none);
    if ((int)CALL(clBuildProgram, program, one, &device, none, none, none)) return 1;
    Word kernel = CALL(clCreateKernel, program, "product", none);
    for (Word argument = 0; argument < 3; argument++) {
        Word buffer = CALL(clCreateBuffer, context, (Word)MEM_READ_WRITE, side * side * sizeof(float), none, none);
        CALL(clSetKernelArg, kernel, argument, sizeof buffer, &buffer);
    }
    Word items[] = {side, side}, group[] = {16, 16};
    if ((int)CALL(clEnqueueNDRangeKernel, queue, kernel, (Word)2, none, items, group, none, none, none)) return 1;
    return (int)CALL(clFinish, queue) != 0;
}
