//! Reads and writes compressed files, and packs trees in place.
//!
//! The container is FuseCompress's: a header of twelve bytes, then the stream of one [`Codec`].
//! [`open`] reads a file whether it is packed or not. [`pack`] and [`unpack`] rewrite the files of a tree.

mod codec;
mod container;
mod lzo;
mod reader;
mod tree;
mod xz;

pub use codec::Codec;
pub use reader::{Reader, open, open_trace, read, read_to_string};
pub use tree::{Remark, Summary, pack, unpack};
