/* A program with markers. It prints "done" at its very end. */
#include <ergscope.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* 2n + 1 instructions, and 3n + 1 with 2n float operations. */
void spin(int n), add(int n);
__asm__(".text\n .globl spin, add\n .type spin, @function\n .type add, @function\n"
        "spin: dec %edi\n jnz spin\n ret\n .size spin, . - spin\n"
        "add: addpd %xmm1, %xmm0\n dec %edi\n jnz add\n ret\n .size add, . - add\n");

static void task(const char *name, int n) {
    ergscope_entry_begin(name);
    add(n);
    ergscope_entry_end();
}

static void *worker(void *unused) {
    for (int i = 0; i < 10; i++) task("=even", 100);
    return unused;
}

int main(void) {
    pthread_t thread;
    spin(30000);
    for (int round = 0; round < 2; round++) {
        ergscope_roi_begin();
        spin(1000);
        ergscope_roi_end();
        usleep(1000);
    }
    ergscope_phase_begin("compute");
    pthread_create(&thread, 0, worker, 0);
    for (int i = 0; i < 10; i++) task("uneven", i % 2 ? 300 : 100);
    pthread_join(thread, 0);
    ergscope_phase_begin("wait");
    ergscope_idle_begin();
    spin(20000);
    ergscope_idle_end();
    ergscope_phase_end();

    ergscope_trace_off();
    task("unseen", 5000);
    ergscope_trace_on();
    ergscope_entry_begin("outer");
    task("inner", 7);
    ergscope_entry_end();
    ergscope_trace_off();
    puts("done");
}
