//! Reads and writes compressed files, and packs trees in place.
//!
//! The container is FuseCompress's: a header of twelve bytes, then the stream of one [`Codec`].
//! [`open`] reads a file whether it is packed or not.

mod codec;
mod container;
mod lzo;
mod reader;

pub use codec::Codec;
pub use reader::{Reader, open, open_trace, read, read_to_string};
