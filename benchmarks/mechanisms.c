/* One mechanism of the core per workload, each a loop of ITERATIONS passes over a few instructions.
 * Build: gcc -O2 -static mechanisms.c -o mechanisms */
#include "harness.h"

#define ITERATIONS 10000

static _Alignas(4096) char data[1 << 22];

/* RDI points at zeroed data, R14 is a random seed, R15 counts down, and other registers start at zero. */
#define LOOP(name, body)                                                                                  \
    static uint64_t name(void) {                                                                          \
        __asm__ volatile("mov %0, %%rdi; mov %1, %%r14; mov %2, %%r15d\n"                                  \
                         ".intel_syntax noprefix; lea rsp, [rsp - 256]\n"                                 \
                         "xor eax, eax; xor ebx, ebx; xor ecx, ecx; xor edx, edx; xor esi, esi\n"         \
                         "vzeroall; .balign 64; 9:\n" body "\n dec r15; jnz 9b; lea rsp, [rsp + 256]\n"   \
                         ".att_syntax"                                                                    \
                         :                                                                                \
                         : "r"(data), "r"(next_random()), "i"(ITERATIONS)                                 \
                         : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r14", "r15", "memory"); \
        return 0;                                                                                         \
    }
#define TIMES(count, body) "\n.rept " #count "\n" body "\n.endr\n"
#define COIN "imul r14, r14, 1664525; add r14, 1013904223; test r14d, r14d\n"
#define PATTERN(length) "inc eax; and eax, " #length " - 1; test byte ptr [rdi + rax + 0x100000], 1; jz 1f; inc rbx; 1:"

#define WORKLOADS(X)                                                                                       \
    X(load_indexed, TIMES(10, "mov rax, [rdi + rax]"))                                                     \
    X(load_scaled, TIMES(10, "mov rax, [rdi + 8 * rax]"))                                                  \
    X(load_byte, TIMES(10, "movzx eax, byte ptr [rdi + rax]"))                                             \
    X(load_after_add, TIMES(10, "mov rax, [rdi + 8]; add rdi, rax"))                                       \
    X(load_split, TIMES(10, "mov rax, [rdi + 60]; add rdi, rax"))                                          \
    X(load_rate, TIMES(10, "mov rax, [rdi]; mov rbx, [rdi + 72]; mov rcx, [rdi + 144]"))                   \
    X(lea_scaled, TIMES(10, "lea rax, [rbx + 4 * rax]"))                                                   \
    X(lea_three, TIMES(10, "lea rax, [rbx + rax + 8]"))                                                    \
    X(forward, TIMES(10, "mov [rdi], rax; mov rax, [rdi]; add rax, rbx"))                                  \
    X(forward_stack, TIMES(10, "push rax; pop rax; add rax, rbx"))                                         \
    X(forward_update, TIMES(10, "add dword ptr [rdi + 8], 1"))                                             \
    X(forward_indexed, TIMES(10, "mov [rdi + 8 * rcx], rax; mov rax, [rdi + 8 * rcx]; add rax, rbx"))      \
    X(forward_aliased, "mov rsi, rdi; add rsi, 8\n" TIMES(10, "mov [rdi + 8], rax; mov rax, [rsi]; add rax, rbx")) \
    X(forward_8_back, TIMES(8, "imul rax, rax") "mov [rdi], rax\n" TIMES(7, "mov [rdi + 8], rbx") "mov rax, [rdi]") \
    X(forward_21_back, TIMES(8, "imul rax, rax") "mov [rdi], rax\n" TIMES(20, "mov [rdi + 8], rbx") "mov rax, [rdi]") \
    X(forward_byte, TIMES(10, "mov [rdi], al; movzx eax, byte ptr [rdi]; add eax, ebx"))                   \
    X(forward_vector, TIMES(10, "vmovups [rdi], ymm0; vmovups ymm0, [rdi]"))                               \
    X(forward_partial, TIMES(10, "mov [rdi], eax; mov rax, [rdi]"))                                        \
    X(store_same_line, TIMES(10, "mov [rdi], rax; mov [rdi + 8], rax"))                                    \
    X(store_two_lines, TIMES(10, "mov [rdi], rax; mov [rdi + 64], rax"))                                   \
    X(store_two_halves, TIMES(10, "mov [rdi], rax; mov [rdi + 32], rax"))                                  \
    X(store_split, TIMES(10, "mov [rdi + 28], rax"))                                                       \
    X(store_vector, TIMES(10, "vmovaps [rdi], ymm0; vmovaps [rdi + 32], ymm0"))                            \
    X(locked_add, TIMES(10, "lock add [rdi], rax"))                                                        \
    X(fence, "mov [rdi], rax; mfence")                                                                     \
    X(taken_jumps, TIMES(9, "jmp 1f; .balign 16; 1:"))                                                     \
    X(taken_jumps_far, TIMES(9, "jmp 1f; .balign 64; 1:"))                                                 \
    X(untaken_branches, TIMES(20, "test r15, r15; jz 1f; 1:"))                                             \
    X(untaken_then_taken, TIMES(8, "test r15, r15; jz 1f; 1: test r15, r15; jz 1f; 1: jmp 1f; .balign 64; 1:"))         \
    X(beyond_uop_cache, TIMES(2800, "lea r8, [rdi + 1]; nop dword ptr [rax + 1]") "sub r15, 199")           \
    X(calls, "jmp 2f; .balign 32; 1: ret; .balign 32; 2:" TIMES(10, "call 1b; .nops 11"))                  \
    X(indirect_jumps, "mov ecx, 8; lea rax, [rip + 3f]; lea rbx, [rip + 4f]; 1: xchg rax, rbx; jmp rax\n" \
      ".skip 29; 3: dec ecx; jnz 1b; jmp 5f; .skip 70; 4: dec ecx; jnz 1b; 5:")                            \
    X(coin_toss, COIN "js 1f; inc rax; 1:")                                                                \
    X(pattern_64, PATTERN(64))                                                                             \
    X(pattern_2048, PATTERN(2048))                                                                         \
    X(pattern_8192, PATTERN(8192))                                                                         \
    X(far_correlation, COIN "js 1f; inc rax; 1:" TIMES(110, "test r15, r15; jnz 1f; .balign 32; 1:") "test r14d, r14d; js 1f; inc rax; 1:") \
    X(exit_after_100, "mov ecx, 100; .balign 64; 1:" TIMES(22, "nop") "dec ecx; jnz 1b")                   \
    X(indirect_cycle_16, "inc ebx; and ebx, 15; imul eax, ebx, 38; lea rcx, [rip + 1f]; add rax, rcx; jmp rax; 1:" \
      TIMES(16, ".byte 0xe9; .long 2f - . - 4; .skip 33") "2:")                                            \
    X(overlapped_adds, "xor eax, eax" TIMES(64, "add rax, rbx"))                                           \
    X(overlapped_multiplies, "xor eax, eax" TIMES(64, "imul rax, rbx"))                                    \
    X(overlapped_float_adds, "vxorps xmm0, xmm0, xmm0" TIMES(64, "vaddsd xmm0, xmm0, xmm1"))               \
    X(nops, TIMES(59, "nop"))                                                                              \
    X(carry_chain, TIMES(10, "adc rax, rbx; adc rcx, rbx"))                                                \
    X(wide_multiply, TIMES(10, "mulx r8, r9, rbx; adcx rax, r9; adox rcx, r8"))                            \
    X(multiply_and_adds, TIMES(10, "mulx r8, r9, rbx; lea rax, [rdi + 1]; lea rcx, [rdi + 1]; lea rsi, [rdi + 1]")) \
    X(store_and_adds, TIMES(10, "mov [rdi], rbx; lea rax, [rdi + 1]; lea rcx, [rdi + 1]; lea rsi, [rdi + 1]")) \
    X(multiply_high, TIMES(10, "mul rbx; mov rax, rdx"))                                                   \
    X(divide, "mov ebx, 3\n" TIMES(10, "add rax, 1000; cqo; idiv rbx"))                                    \
    X(divide_long, "mov ebx, 1" TIMES(10, "bts rax, 62; xor edx, edx; div rbx"))                           \
    X(carryless_pair, TIMES(10, "vpclmulqdq xmm2, xmm0, xmm1, 0; vpclmulqdq xmm3, xmm0, xmm1, 17; vpxor xmm0, xmm2, xmm3")) \
    X(sha1_rounds, TIMES(10, "sha1rnds4 xmm0, xmm1, 0"))                                                   \
    X(to_vector_and_back, TIMES(10, "vmovd xmm0, eax; vmovd eax, xmm0"))                                   \
    X(copy_64, "lea rsi, [rdi + 8192]; mov rbx, rdi; mov ecx, 64; rep movsb; mov rdi, rbx")                \
    X(copy_4096, "lea rsi, [rdi + 8192]; mov rbx, rdi; mov ecx, 4096; rep movsb; mov rdi, rbx")            \
    X(clear_256, "mov rbx, rdi; mov ecx, 32; rep stosq; mov rdi, rbx")                                     \
    X(saturating_adds, TIMES(10, "vpaddusw ymm2, ymm0, ymm1; vpavgb ymm3, ymm0, ymm1"))                    \
    X(widen, TIMES(10, "vpmovzxbw ymm0, xmm0"))                                                            \
    X(store_stream_l2, TIMES(16, "add eax, 64; and eax, 0x1ffff; mov [rdi + rax], rbx"))                   \
    X(store_stream_l3, TIMES(16, "add eax, 64; and eax, 0x3fffff; mov [rdi + rax], rbx"))                  \
    X(stream_l2, "add eax, 512; and eax, 0x1ffff; .set at, 0\n" TIMES(16, "vmovaps ymm0, [rdi + rax + at]; .set at, at + 32")) \
    X(stream_l3, "add eax, 512; and eax, 0x3fffff; .set at, 0\n" TIMES(16, "vmovaps ymm0, [rdi + rax + at]; .set at, at + 32"))

WORKLOADS(LOOP)

/* The directions of the patterns lie a mebibyte into it. */
static void touch_data(void) {
    memset(data, 0, sizeof data);
    for (int i = 0; i < 8192; i++) data[0x100000 + i] = next_random() >> 32;
}

#define ROW(name, body) {#name, touch_data, name},

int main(int argc, char **argv) {
    static const Workload all[] = {WORKLOADS(ROW)};
    return run_workload(all, sizeof all / sizeof *all, argc, argv);
}
