// Ways into and out of functions. The argument chooses one.
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

// `ten` runs 10 instructions, `spin(n)` 2n + 1, and `hop` 2 before it becomes `ten`.
asm(".text\n"
    ".globl ten, spin, hop\n .type ten, @function\n .type spin, @function\n .type hop, @function\n"
    "ten: .cfi_startproc\n .rept 9\n add %rsi, %rax\n .endr\n ret\n .cfi_endproc\n .size ten, . - ten\n"
    "spin: .cfi_startproc\n dec %edi\n jnz spin\n ret\n .cfi_endproc\n .size spin, . - spin\n"
    "hop: .cfi_startproc\n nop\n jmp ten\n .cfi_endproc\n .size hop, . - hop\n");

static volatile long sink;
static jmp_buf place;
static sigjmp_buf before_signal;
static char big[1 << 22];

namespace shapes {
APART int fibonacci(int n) {
    int result = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sink = result, result;
}
}

extern "C" {
void ten(), spin(int), hop();
APART void leaps() { longjmp(place, 1); }
APART void throws() { throw 1; }
APART void passes(void (*inner)()) { inner(), sink = 0; }
APART void handler(int number) { ten(), number == SIGUSR2 ? siglongjmp(before_signal, 1) : void(sink = 0); }
APART void *worker(void *) { for (int i = 0; i < 300; i++) spin(20), ten(); return 0; }
APART void reads(int i) { sink = ((volatile char *)big)[i * 4160]; }
APART void writes(int i) { ((volatile char *)big)[i * 4160 + 2048] = 1; }
APART void guesses(unsigned bits) { if (bits & 1) ten(), sink = 0; }
}

int main(int, char **argv) {
    auto is = [&](const char *name) { return !strcmp(argv[1], name); };
    if (is("exact")) {
        for (int n = 1; n <= 3; n++) spin(n), hop();
        shapes::fibonacci(10);
    } else if (is("escapes")) {
        for (volatile int i = 0; i < 3; i++) {
            if (!setjmp(place)) passes(leaps);
            try { passes(throws); } catch (int) {}
            spin(50000);
        }
    } else if (is("signals")) {
        char above[1 << 15];
        stack_t stack = {above, 0, sizeof above};
        struct sigaction action = {};
        action.sa_handler = handler, action.sa_flags = SA_ONSTACK;
        sigaltstack(&stack, 0), sigaction(SIGUSR1, &action, 0), sigaction(SIGUSR2, &action, 0);
        raise(SIGUSR1), raise(SIGUSR1);
        if (!sigsetjmp(before_signal, 1)) raise(SIGUSR2);
        spin(50000);
    } else if (is("threads")) {
        pthread_t threads[3];
        for (auto &thread : threads) pthread_create(&thread, 0, worker, 0);
        for (auto thread : threads) pthread_join(thread, 0);
    } else if (is("processes")) {
        if (!fork()) ten(), execl(argv[0], argv[0], "exact", nullptr);
        wait(0);
        sink = ((long (*)(int))dlsym(dlopen("./library.so", RTLD_LAZY), "plugin"))(4);
    } else if (is("blame")) {
        unsigned random = 1;
        for (int i = 0; i < 1000; i++) reads(i), ten(), writes(i), guesses((random = random * 1664525 + 1013904223) >> 20);
    }
}
