//! How guests talk to each other and wait for many things at once. None of it involves the host.

mod batch;
mod channel;
mod connection;
mod epoll;
mod notifier;
mod pipe;
mod poll;
pub(crate) mod saved;
mod socket;
mod socket_options;
mod system_v;

pub(crate) use channel::{Channel, ChannelId};
pub(crate) use epoll::Epoll;
pub(crate) use notifier::EventFile;
pub(crate) use pipe::Endpoint;
pub(crate) use system_v::SystemV;
pub(crate) use system_v::saved::SavedSystemV;
