//! How guests talk to each other and wait for many things at once. None of it involves the host.

mod channel;
mod epoll;
mod notifier;
mod pipe;
mod poll;
pub(crate) mod saved;
mod socket;

pub(crate) use channel::{Channel, ChannelId};
pub(crate) use epoll::Epoll;
pub(crate) use notifier::EventFile;
pub(crate) use pipe::Endpoint;
