//! PTX, as clang compiles it and as written by hand, and traces of SASS.

#[path = "../common/mod.rs"]
mod common;
mod instructions;
mod kernels;
mod reading;
mod traces;

use std::sync::LazyLock;

const CLANG: &str = "clang-15 -x cuda -nocudainc -nocudalib --cuda-device-only --cuda-gpu-arch=sm_70 \
    -Xclang -target-feature -Xclang +ptx63 -w -S -o - -";

fn compile(options: &str) -> Vec<u8> {
    common::pipe(&format!("{CLANG} {options}"), include_bytes!("../kernels/warps.cu"))
}

static OPTIMISED: LazyLock<Vec<u8>> = LazyLock::new(|| compile("-O2"));
static UNOPTIMISED: LazyLock<Vec<u8>> = LazyLock::new(|| compile("-O0 -g"));

/// A kernel `k(data)`, whose body finds the address of its thread's 32 bytes in `%at`.
fn kernel(body: &str) -> String {
    format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 data) {{
        .reg .pred %p<3>; .reg .b16 %h<4>; .reg .b32 %r<4>, %t; .reg .b64 %d<4>, %at;
        ld.param.u64 %at, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 32, %at;\n{body}\n}}"
    )
}
