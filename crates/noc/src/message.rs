//! What a network carries.

use ergscope_engine::Time;

/// A message's virtual network. Classes share links but no buffers, so none can block another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A request to a home.
    Request,
    /// A home's question to a cache.
    Snoop,
    /// An answer.
    Reply,
}

pub(crate) const CLASSES: usize = 3;

/// A message between two endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// The sender's index among the endpoints.
    pub from: usize,
    /// The receiver's index among the endpoints.
    pub to: usize,
    /// Its size, header included.
    pub bytes: u32,
    /// Its virtual network.
    pub class: Class,
    /// Comes back in [`Delivered`].
    pub token: u64,
}

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sent {
    /// It arrives at this time, and nothing more will be heard of it.
    At(Time),
    /// It will come out of [`Network::pop_delivered`](crate::Network::pop_delivered).
    Pending,
}

/// A pending message that has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivered {
    /// The message's token.
    pub token: u64,
    /// When its last flit arrived.
    pub at: Time,
}

/// Where a message is, in the store-and-forward model: in a buffer at one end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored<'a> {
    /// The message's token.
    pub token: u64,
    /// The node at the link's start.
    pub from: &'a str,
    /// The node at its end.
    pub to: &'a str,
    /// The virtual channel.
    pub channel: u32,
    /// Whether the buffer is the one at the link's end.
    pub has_crossed: bool,
}
