/* `host PART` exercises one part of OpenCL and prints what it sees. Most parts print the same on any device. */
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(wanted, call) expect(wanted, call, __LINE__)
#define OK(call) EXPECT(CL_SUCCESS, call)
/* For calls that return an object, and whose last argument is `&status`. */
#define REFUSED(wanted, call) (EXPECT(1, (call) == NULL), EXPECT(wanted, status))
#define UNORDERED 0, NULL, NULL

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

static void expect(long wanted, long got, int line) {
    if (wanted != got) {
        fprintf(stderr, "line %d: wanted %ld, got %ld\n", line, wanted, got);
        exit(1);
    }
}

static cl_program program_of(const char *source) {
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static void print_log(cl_program program, FILE *file) {
    static char log[1 << 16];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    fputs(log, file);
}

static cl_kernel kernel_in(cl_program program, const char *options) {
    cl_int built = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    if (built) print_log(program, stderr);
    OK(built);
    return clCreateKernel(program, "k", NULL);
}

/* A buffer of the numbers from 0. */
static cl_mem counting(int count) {
    int *numbers = malloc(count * sizeof(int));
    for (int i = 0; i < count; i++) numbers[i] = i;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), numbers, &status);
    OK(status);
    free(numbers);
    return buffer;
}

static void print(const char *label, const int *numbers, int count) {
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %d", numbers[i]);
    puts("");
}

static void show(const char *label, cl_mem buffer, int count) {
    int numbers[count];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, UNORDERED));
    print(label, numbers, count);
}

static void run(cl_kernel kernel, cl_mem buffer, size_t items) {
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, UNORDERED));
}

static void show_task(const char *label, cl_kernel kernel, int count) {
    cl_mem buffer = counting(count);
    run(kernel, buffer, 1);
    show(label, buffer, count);
    OK(clReleaseKernel(kernel));
}

static const char NEGATE[] = "kernel void k(global int *a) { a[get_global_id(0)] *= -1; }";

static void buffers(void) {
    cl_kernel negate = kernel_in(program_of(NEGATE), "");
    cl_mem a = counting(128), b = counting(128);
    int pattern[] = {7, 8}, host[128] = {0};
    OK(clEnqueueFillBuffer(queue, a, pattern, sizeof pattern, 8, 24, UNORDERED));
    OK(clEnqueueCopyBuffer(queue, b, a, 400, 40, 12, UNORDERED));
    OK(clEnqueueWriteBuffer(queue, a, CL_FALSE, 60, sizeof pattern, pattern, UNORDERED));
    show("filled, copied and written", a, 20);

    size_t here[] = {4, 1, 1}, there[] = {8, 0, 2}, extent[] = {8, 3, 2};
    OK(clEnqueueReadBufferRect(queue, b, CL_TRUE, here, there, extent, 16, 64, 20, 80, host, UNORDERED));
    print("rectangle read", host, 80);
    OK(clEnqueueWriteBufferRect(queue, a, CL_TRUE, here, there, extent, 0, 0, 20, 80, host, UNORDERED));
    OK(clEnqueueCopyBufferRect(queue, b, a, here, there, extent, 16, 64, 32, 96, UNORDERED));
    show("rectangles written and copied", a, 128);

    cl_buffer_region region = {128, 64};
    cl_mem part = clCreateSubBuffer(b, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    run(negate, part, 8);
    int *mapped = clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 16, 32, UNORDERED, &status);
    OK(status);
    print("mapped", mapped, 8);
    mapped[7] = 999;
    OK(clEnqueueUnmapMemObject(queue, part, mapped, UNORDERED));
    show("whole", b, 48);
    OK(clReleaseMemObject(b));
    show("part, after its whole", part, 16);

    cl_mem own = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, NULL);
    run(negate, own, 128);
    EXPECT(1, clEnqueueMapBuffer(queue, own, CL_TRUE, CL_MAP_READ, 160, 64, UNORDERED, NULL) == host + 40);
    print("own memory", host + 40, 16);
}

static void arguments(void) {
    struct { cl_char c; cl_float4 v; cl_short s[3]; } record = {1, {{2, 3, 4, 5}}, {6, 7, 8}};
    struct __attribute__((packed)) { cl_char c; cl_int i; } packed = {9, 10};
    cl_kernel kernel = kernel_in(program_of(
        "typedef struct { char c; float4 v; short s[3]; } R;\n"
        "typedef struct __attribute__((packed)) { char c; int i; } P;\n"
        "kernel void k(global int *a, char c, R r, short s, P p, int3 v, double d, constant int *t, local int *l,\n"
        "              global int *none) {\n"
        "    l[1] = t[3]; barrier(CLK_LOCAL_MEM_FENCE);\n"
        "    int all[] = {c, r.c, r.v.w, r.s[2], s, p.c, p.i, v.z, d * 4, l[1], none == 0};\n"
        "    for (int i = 0; i < 11; i++) a[i] = all[i];\n"
        "}"), "");
    cl_mem table = counting(4);
    OK(clSetKernelArg(kernel, 1, 1, &(cl_char){-11}));
    OK(clSetKernelArg(kernel, 2, sizeof record, &record));
    OK(clSetKernelArg(kernel, 3, 2, &(cl_short){-12}));
    OK(clSetKernelArg(kernel, 4, sizeof packed, &packed));
    OK(clSetKernelArg(kernel, 5, sizeof(cl_int3), &(cl_int3){{13, 14, 15}}));
    OK(clSetKernelArg(kernel, 6, 8, &(cl_double){4.25}));
    OK(clSetKernelArg(kernel, 7, sizeof table, &table));
    OK(clSetKernelArg(kernel, 8, 64, NULL));
    OK(clSetKernelArg(kernel, 9, sizeof table, NULL));
    show_task("arguments", kernel, 11);

    kernel = kernel_in(program_of(
        "kernel void k(global int *a) {\n"
        "    size_t at = 0, ids = 0;\n"
        "    for (int d = 2; d >= 0; d--) {\n"
        "        at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);\n"
        "        ids = ids * 1000 + get_global_id(d) * 10 + get_group_id(d) + 3 * get_local_id(d);\n"
        "    }\n"
        "    a[at] = ids + get_work_dim();\n"
        "}"), "");
    for (int dimensions = 1; dimensions <= 3; dimensions++) {
        size_t offset[] = {5, 6, 7}, items[] = {6, 4, 2}, group[] = {3, 2, 1};
        cl_mem out = counting(48);
        OK(clSetKernelArg(kernel, 0, sizeof out, &out));
        OK(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, UNORDERED));
        show("ids", out, 48);
    }
}

static void note_built(cl_program program, void *flag) { *(cl_program *)flag = program; }

static void programs(void) {
    cl_program program = program_of("#include \"seven.h\"\nkernel void k(global int *a) { a[0] = SEVEN * N; }");
    show_task("options", kernel_in(program, "-I include -D N=6 -cl-mad-enable -w"), 1);
    show_task("rebuilt", kernel_in(program, "-Iinclude -DN=7"), 1);

    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    const unsigned char **binaries = (const unsigned char **)&binary;
    show_task("binary", kernel_in(clCreateProgramWithBinary(context, 1, &device, &size, binaries, NULL, NULL), ""), 1);
    binary[0] ^= 1;
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary(context, 1, &device, &size, binaries, NULL, &status));

    cl_program header = program_of("int twice(int);"), built = NULL;
    cl_program parts[] = {program_of("#include \"twice.h\"\nkernel void k(global int *a) { a[0] = twice(21); }"),
                          program_of("int twice(int x) { return abs(x) * 2; }")};
    OK(clCompileProgram(parts[0], 0, NULL, "", 1, &header, &(const char *){"twice.h"}, note_built, &built));
    EXPECT(1, built == parts[0]);
    OK(clCompileProgram(parts[1], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    parts[1] = clLinkProgram(context, 0, NULL, "-create-library", 1, parts + 1, NULL, NULL, NULL);
    show_task("linked", clCreateKernel(clLinkProgram(context, 0, NULL, "", 2, parts, NULL, NULL, NULL), "k", NULL), 1);
}

static sem_t called;
static cl_int status_of(cl_event event) {
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}
static void on_event(cl_event event, cl_int reached, void *label) {
    printf("%s: %d, now %d\n", (char *)label, reached, status_of(event));
    sem_post(&called);
}
static void on_free(cl_mem buffer, void *label) {
    puts(label);
    sem_post(&called);
}
static void ignore(int signal) {}
static pthread_t first_thread;
static void *open_gate(void *gate) {
    usleep(200);
    pthread_kill(first_thread, SIGUSR1);
    usleep(200);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

static void events(void) {
    cl_kernel negate = kernel_in(program_of(NEGATE), "");
    cl_command_queue other = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem a = counting(8), b = counting(8);
    cl_event gate = clCreateUserEvent(context, NULL), negated, copied, marker;
    size_t items = 8;
    OK(clSetKernelArg(negate, 0, sizeof a, &a));
    OK(clEnqueueNDRangeKernel(queue, negate, 1, NULL, &items, NULL, 1, &gate, &negated));
    OK(clEnqueueCopyBuffer(other, a, b, 0, 0, 16, 1, &negated, &copied));
    OK(clEnqueueMarkerWithWaitList(other, 0, NULL, &marker));
    sem_init(&called, 0, 0);
    OK(clSetEventCallback(copied, CL_COMPLETE, on_event, "copied"));
    OK(clFlush(queue));
    OK(clFlush(other));
    EXPECT(1, status_of(negated) > CL_RUNNING && status_of(marker) > CL_RUNNING);

    /* The wait blocks only this thread, and outlasts a signal. */
    pthread_t opener;
    first_thread = pthread_self();
    signal(SIGUSR1, ignore);
    pthread_create(&opener, NULL, open_gate, gate);
    OK(clWaitForEvents(1, &marker));
    pthread_join(opener, NULL);
    sem_wait(&called);
    show("across queues", b, 8);
    OK(clSetEventCallback(copied, CL_COMPLETE, on_event, "already complete"));
    sem_wait(&called);

    cl_ulong times[4];
    for (int i = 0; i < 4; i++) OK(clGetEventProfilingInfo(negated, CL_PROFILING_COMMAND_QUEUED + i, 8, times + i, NULL));
    EXPECT(1, times[0] <= times[1] && times[1] <= times[2] && times[2] <= times[3] && times[2] - times[0] > 200000);
    EXPECT(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(copied, CL_PROFILING_COMMAND_END, 8, times, NULL));

    /* Callbacks come while the program makes no call. */
    cl_mem large = counting(1 << 14);
    OK(clSetMemObjectDestructorCallback(large, on_free, "freed second"));
    OK(clSetMemObjectDestructorCallback(large, on_free, "freed first"));
    OK(clEnqueueCopyBuffer(queue, large, large, 0, 1 << 15, 1 << 15, UNORDERED));
    OK(clReleaseMemObject(large));
    OK(clFlush(queue));
    sem_wait(&called);
    sem_wait(&called);
}

#define SCALARS                                                                                                  \
    printf("%d %5i|%-5u|%05d %+d % d %#x %X %#o %.3d %hhd %hu %ld %lx %c %% %s|%6.2s|%.0d|\n", -1, 2, 3u, -4, 5, 6, 255, \
           255, 8, 9, 200, -1, -(1L << 40), -1L, 'z', "text", "cut", 0);                                         \
    printf("%f %.0f %#.0f %08.2f %e %.2E %g %g %g %g %#g %G %a %.1a %A %a %f %5F\n", 1.5f, 2.5f, 3.f, -3.14159f, \
           12345.678, 0.00012, 100000., 1e6, 0.0001, 0.00001234, 1.5, 1e-10, 1.5, 1.99, 255., 0., -1.f / 0.f, 1.f / 0.f); \
    printf("%d %d %*d\n", (char)-3, (unsigned char)200, 4, 7);
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)

/* The same statements on the host, and on the device. */
static void printing(void) {
    SCALARS
    fflush(stdout);
    run(kernel_in(program_of(
        "kernel void k(global int *a) {" EXPANDED(SCALARS)
        "    printf(\"%v3hld %.1v2hlf %#v4hhx\\n\", (int3)(1, -2, a[3]), (float2)(0.5f, 2), (uchar4)(250, 1, 2, 3));"
        "    printf(\"plain\\n\");"
        "}"), ""), counting(4), 1);
    run(kernel_in(program_of("kernel void k(global int *a) { printf(\"%d;\", a[get_global_id(0)]); }"), ""), counting(3), 3);
    OK(clFinish(queue));
}

/* What the specification asks, which not every implementation gives. */
static void errors(void) {
    cl_kernel kernel = kernel_in(program_of("kernel void k(global int *a, local int *l, int n) { l[n] = a[n]; }"), "");
    cl_mem a = counting(64), stale = counting(1);
    int host[64];
    OK(clReleaseMemObject(stale));
    EXPECT(CL_INVALID_MEM_OBJECT, clReleaseMemObject(stale));
    EXPECT(CL_INVALID_MEM_OBJECT, clRetainMemObject((cl_mem)queue));
    EXPECT(CL_INVALID_COMMAND_QUEUE, clFinish((cl_command_queue)host));
    EXPECT(CL_INVALID_VALUE, clGetDeviceInfo(device, CL_DEVICE_NAME, 1, host, NULL));
    EXPECT(CL_INVALID_VALUE, clGetDeviceInfo(device, CL_DEVICE_NAME, 99, (void *)8, NULL));

    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, -1, NULL, &status));
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, (void *)8, &status));
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET,
            clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4, 4}, &status));
    REFUSED(CL_INVALID_OPERATION, clCreateImage(context, 0, NULL, NULL, NULL, &status));
    REFUSED(CL_INVALID_OPERATION, clCreateSampler(context, 0, 0, 0, &status));
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapImage(queue, a, 0, 0, NULL, NULL, NULL, NULL, UNORDERED, &status));
    EXPECT(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, a, CL_TRUE, -4, 8, host, UNORDERED));
    EXPECT(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, a, CL_TRUE, 0, 8, (void *)8, UNORDERED));
    EXPECT(CL_INVALID_EVENT_WAIT_LIST, clEnqueueReadBuffer(queue, a, CL_TRUE, 0, 8, host, 1, (cl_event *)&a, NULL));
    EXPECT(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, a, a, 0, 4, 8, UNORDERED));
    size_t zero[3] = {0}, beside[] = {8, 0, 0}, extent[] = {8, 4, 1}, huge[] = {8, -1, -1};
    OK(clEnqueueCopyBufferRect(queue, a, a, zero, beside, extent, 16, 0, 16, 0, UNORDERED));
    EXPECT(CL_MEM_COPY_OVERLAP, clEnqueueCopyBufferRect(queue, a, a, zero, beside, extent, 12, 0, 12, 0, UNORDERED));
    EXPECT(CL_INVALID_VALUE, clEnqueueCopyBufferRect(queue, a, a, zero, beside, huge, 0, 0, 0, 0, UNORDERED));
    EXPECT(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, a, host, UNORDERED));

    EXPECT(CL_INVALID_KERNEL_ARGS, clEnqueueTask(queue, kernel, UNORDERED));
    EXPECT(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof stale, &stale));
    EXPECT(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 2, 8, host));
    EXPECT(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 3, 4, host));
    OK(clSetKernelArg(kernel, 0, sizeof a, &a));
    OK(clSetKernelArg(kernel, 1, -1, NULL));
    OK(clSetKernelArg(kernel, 2, 4, &(int){0}));
    EXPECT(CL_OUT_OF_RESOURCES, clEnqueueTask(queue, kernel, UNORDERED));
    OK(clSetKernelArg(kernel, 1, 4, NULL));
    EXPECT(CL_INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, kernel, 4, NULL, extent, NULL, UNORDERED));
    EXPECT(CL_INVALID_GLOBAL_WORK_SIZE, clEnqueueNDRangeKernel(queue, kernel, 2, NULL, huge, NULL, UNORDERED));
    EXPECT(CL_INVALID_GLOBAL_OFFSET, clEnqueueNDRangeKernel(queue, kernel, 2, huge, extent, NULL, UNORDERED));
    EXPECT(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, extent, zero, UNORDERED));
    EXPECT(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, extent, &(size_t){3}, UNORDERED));
    EXPECT(CL_INVALID_BUILD_OPTIONS, clBuildProgram(program_of(NEGATE), 0, NULL, "-o file", NULL, NULL));

    cl_event gate = clCreateUserEvent(context, NULL), task;
    OK(clEnqueueTask(queue, kernel, 1, &gate, &task));
    OK(clSetUserEventStatus(gate, -7));
    EXPECT(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &task));
    EXPECT(1, status_of(gate) == -7 && status_of(task) < 0);
    show("the queue goes on", a, 4);

    cl_int (*platforms)(cl_uint, cl_platform_id *, cl_uint *) = dlsym(dlopen("libOpenCL.so", RTLD_NOW), "clGetPlatformIDs");
    EXPECT(1, platforms == clGetPlatformIDs);
}

/* Builds a source, prints the status and the log, and runs it on 256 numbers. */
static void attempt(const char *source) {
    cl_program program = program_of(source);
    cl_int built = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    printf("status %d\n", built);
    print_log(program, stdout);
    if (built) return;
    cl_mem buffer = counting(256);
    run(clCreateKernel(program, "k", NULL), buffer, 256);
    show("result", buffer, 1);
}

static void wait_for_ever(void) {
    cl_event never = clCreateUserEvent(context, NULL);
    clWaitForEvents(1, &never);
}

/* Takes most of the device's memory, and never gives it back. */
static void hoard(void) {
    cl_ulong size;
    OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof size, &size, NULL));
    EXPECT(1, clCreateBuffer(context, 0, size / 4 * 3, NULL, NULL) != NULL);
    REFUSED(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateBuffer(context, 0, size / 2, NULL, &status));
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    OK(status);
#define PART(name) if (!strcmp(argv[1], #name)) return name(), 0;
    PART(buffers) PART(arguments) PART(programs) PART(events) PART(printing) PART(errors) PART(wait_for_ever) PART(hoard)
    attempt(argv[1]);
    return 0;
}
