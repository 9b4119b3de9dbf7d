//! The stub's code for 32-bit programs, which pass arguments on the stack.

use super::{RESUME, SERVE, back};

/// How many registers lie between the stack pointer and the return address, at a call's trap.
pub(crate) const I386_SAVED: u64 = 3;

const SERVE_CALLBACKS: u32 = 96;
/// Where the loader adds the distances to `pthread_create` and to `fflush`.
pub(super) const IMPORT_PLACES: [u64; 2] = [46, 89];
/// Where it adds the library's own address.
pub(super) const OWN_ADDRESS: u64 = 38;

/// The machine code that the functions share, to lie `start` bytes into the library.
#[rustfmt::skip]
pub(super) fn shared_code(start: u64) -> Vec<u8> {
    let (resume, serve) = ((RESUME as u32).to_le_bytes(), (SERVE as u32).to_le_bytes());
    let (server, import) = ((start as u32 + SERVE_CALLBACKS).to_le_bytes(), (-4i32).to_le_bytes());
    [
        // Every function comes here, with its number in eax. The answer is a result in eax, or a callback in ecx.
        &[0x53, 0x56, 0x57][..],            //  0  push ebx; push esi; push edi
        &[0xcd, 0x80],                      //  3  int 0x80
        &[0x85, 0xc9],                      //  5  test ecx, ecx
        &[0x74, 17],                        //  7  jz 26
        &[0x50, 0x57, 0x56, 0x52],          //  9  push eax; push edi; push esi; push edx
        &[0xff, 0xd1],                      // 13  call ecx
        &[0x83, 0xc4, 12, 0x5b],            // 15  add esp, 12; pop ebx
        &[0xb8], &resume,                   // 19  mov eax, RESUME
        &[0xeb, back(26, 3)],               // 24  jmp 3
        &[0x5f, 0x5e, 0x5b, 0xc3],          // 26  pop edi; pop esi; pop ebx; ret
        // START_THREAD: pthread_create(&id, 0, SERVE_CALLBACKS, …)
        &[0xc8, 8, 0, 0],                   // 30  enter 8, 0
        &[0x89, 0xe0, 0x50],                // 34  mov eax, esp; push eax
        &[0x68], &server,                   // 37  push SERVE_CALLBACKS
        &[0x6a, 0, 0x50],                   // 42  push 0; push eax
        &[0xe8], &import,                   // 45  call pthread_create
        &[0xc9, 0xc3],                      // 50  leave; ret
        // PRINT, with the text still in edx and its length in esi: writes it all to standard output, and unmaps it.
        &[0x89, 0xd7, 0x89, 0xd1],          // 52  mov edi, edx; mov ecx, edx
        &[0x89, 0xf2],                      // 56  mov edx, esi
        &[0x6a, 4, 0x58, 0x6a, 1, 0x5b],    // 58  push 4; pop eax (write); push 1; pop ebx
        &[0xcd, 0x80],                      // 64  int 0x80
        &[0x85, 0xc0, 0x7e, 6],             // 66  test eax, eax; jle 76
        &[0x01, 0xc1, 0x29, 0xc2],          // 70  add ecx, eax; sub edx, eax
        &[0x75, back(76, 58)],              // 74  jnz 58
        &[0x89, 0xfb, 0x89, 0xf1],          // 76  mov ebx, edi; mov ecx, esi
        &[0x6a, 91, 0x58],                  // 80  push 91; pop eax (munmap)
        &[0xcd, 0x80, 0xc3, 0xcc, 0xcc],    // 83  int 0x80; ret
        // FLUSH(0): fflush(NULL)
        &[0xe9], &import, &[0xcc; 3],       // 88  jmp fflush
        // SERVE_CALLBACKS: the body of the callback thread.
        &[0xb8], &serve,                    // 96  mov eax, SERVE
        &[0xeb, back(103, 0)],              // 101 jmp 0
    ].concat()
}
