//! The shared object that a guest loads in place of a GPU library. It is written here, so no guest compiler is needed.

mod elf;
mod i386;

use ergscope_linux::{LIBRARY_CALLS, LibraryCall};

pub(crate) use elf::{Export, shared_object, shared_object_for_i386};
pub(crate) use i386::I386_SAVED;

/// The call that goes on with an earlier one, after a wait or a callback. Its argument is that call's token.
pub(crate) const RESUME: u64 = LIBRARY_CALLS.start;
/// The call from which a program's callback thread never returns.
pub(crate) const SERVE: u64 = RESUME + 1;
/// The number of a library's first function.
pub(crate) const FIRST_FUNCTION: u64 = SERVE + 1;

/// Places in the code, from its start. Those that the runtime uses are the same in `i386`.
const AFTER_TRAP: u64 = 5;
const SERVE_CALLBACKS: u64 = 23;
pub(crate) const START_THREAD: u64 = 30;
pub(crate) const PRINT: u64 = 52;
pub(crate) const FLUSH: u64 = 88;
const FUNCTIONS: u64 = 112;
const FUNCTION_BYTES: u64 = 16;
/// Where the loader puts the addresses of `fflush` and `pthread_create`.
const FLUSHER: u64 = 96;
const THREAD_CREATOR: u64 = 104;

/// The guest's address of a place in the code that made `call`.
pub(crate) fn address_of(place: u64, call: &LibraryCall) -> u64 {
    call.pc.wrapping_sub(AFTER_TRAP).wrapping_add(place)
}

/// The place of a library's function.
pub(crate) fn function(index: usize) -> u64 {
    FUNCTIONS + index as u64 * FUNCTION_BYTES
}

/// The machine code that a 64-bit library's functions share.
#[rustfmt::skip]
fn shared_code() -> Vec<u8> {
    let (resume, serve) = ((RESUME as u32).to_le_bytes(), (SERVE as u32).to_le_bytes());
    [
        // Every function comes here, with its number in eax. The answer is a result in rax, or a callback in r8.
        &[0x49, 0x89, 0xca][..],            //  0  mov r10, rcx
        &[0x0f, 0x05],                      //  3  syscall
        &[0x4d, 0x85, 0xc0],                //  5  test r8, r8
        &[0x74, 12],                        //  8  jz 22
        &[0x50],                            // 10  push rax
        &[0x41, 0xff, 0xd0],                // 11  call r8
        &[0x5f],                            // 14  pop rdi
        &[0xb8], &resume,                   // 15  mov eax, RESUME
        &[0xeb, back(22, 3)],               // 20  jmp 3
        &[0xc3],                            // 22  ret
        // SERVE_CALLBACKS: the body of the callback thread.
        &[0xb8], &serve,                    // 23  mov eax, SERVE
        &[0xeb, back(30, 3)],               // 28  jmp 3
        // START_THREAD: pthread_create(&id, 0, SERVE_CALLBACKS, …)
        &[0x50],                            // 30  push rax
        &[0x48, 0x89, 0xe7],                // 31  mov rdi, rsp
        &[0x31, 0xf6],                      // 34  xor esi, esi
        &[0x48, 0x8d, 0x15], &distance(43, SERVE_CALLBACKS), // 36  lea rdx, [SERVE_CALLBACKS]
        &[0xff, 0x15], &distance(49, THREAD_CREATOR),        // 43  call [THREAD_CREATOR]
        &[0x58, 0xc3, 0xcc],                // 49  pop rax; ret
        // PRINT(text, length): writes it all to standard output, and unmaps it.
        &[0x57, 0x56],                      // 52  push rdi; push rsi
        &[0x48, 0x89, 0xf2],                // 54  mov rdx, rsi
        &[0x48, 0x89, 0xfe],                // 57  mov rsi, rdi
        &[0x6a, 1, 0x58],                   // 60  push 1; pop rax (write)
        &[0x89, 0xc7],                      // 63  mov edi, eax
        &[0x0f, 0x05],                      // 65  syscall
        &[0x48, 0x85, 0xc0],                // 67  test rax, rax
        &[0x7e, 8],                         // 70  jle 80
        &[0x48, 0x01, 0xc6],                // 72  add rsi, rax
        &[0x48, 0x29, 0xc2],                // 75  sub rdx, rax
        &[0x75, back(80, 60)],              // 78  jnz 60
        &[0x5e, 0x5f],                      // 80  pop rsi; pop rdi
        &[0x6a, 11, 0x58],                  // 82  push 11; pop rax (munmap)
        &[0x0f, 0x05, 0xc3],                // 85  syscall; ret
        // FLUSH(0): fflush(NULL)
        &[0xff, 0x25], &distance(94, FLUSHER),               // 88  jmp [FLUSHER]
    ].concat()
}

/// The machine code of a library whose functions have the numbers from `first` on.
fn with_functions(mut code: Vec<u8>, first: u64, functions: usize) -> Vec<u8> {
    for index in 0..functions {
        code.resize(function(index) as usize, 0);
        let number = (first as u32 + index as u32).to_le_bytes();
        // mov eax, number; jmp 0
        code.extend([&[0xb8][..], &number, &[0xe9], &distance(function(index) + 10, 0)].concat());
    }
    code
}

fn distance(from: u64, to: u64) -> [u8; 4] {
    (to.wrapping_sub(from) as u32).to_le_bytes()
}

fn back(from: u8, to: u8) -> u8 {
    to.wrapping_sub(from)
}
