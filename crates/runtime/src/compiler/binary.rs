//! What a build gives, and its form as bytes: for programs that save their binaries, and for the cache.

use ergscope_gpu_isa::{Isa, is_catalyst};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Signature, Target, catalyst};

const MAGIC: &[u8] = b"Ergscope GPU binary 1\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// LLVM bitcode of one source.
    Object,
    /// LLVM bitcode of several.
    Library,
    /// Code that the GPU can load.
    Executable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binary {
    pub(crate) target: String,
    pub(crate) stage: Stage,
    /// The kernels of an executable.
    pub(crate) kernels: Vec<Signature>,
    /// The compiler's warnings.
    pub(crate) log: String,
    #[serde(skip)]
    pub(crate) code: Vec<u8>,
}

impl Binary {
    /// The magic line, a line of JSON, the code, and a checksum of them all. A Catalyst binary stays as it came.
    pub(crate) fn encode(&self) -> Vec<u8> {
        if is_catalyst(&self.code) {
            return self.code.clone();
        }
        let header = serde_json::to_vec(self).expect("it is plain data");
        let body = [MAGIC, &header, b"\n", &self.code].concat();
        [&body[..], &Sha256::digest(&body)].concat()
    }

    /// A binary that a program brings, for a GPU that runs `isa`. The error has a reason if the user should hear it.
    pub(crate) fn of_program(bytes: &[u8], isa: Isa) -> Result<Binary, Option<String>> {
        if is_catalyst(bytes) {
            return catalyst::read(bytes, isa).map_err(Some);
        }
        Binary::decode(bytes).filter(|binary| binary.target == Target::of(isa).name).ok_or(None)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Binary> {
        let (body, checksum) = bytes.split_last_chunk::<32>()?;
        let rest = body.strip_prefix(MAGIC).filter(|_| Sha256::digest(body)[..] == checksum[..])?;
        let (header, code) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
        Some(Binary { code: code[1..].into(), ..serde_json::from_slice(header).ok()? })
    }
}
