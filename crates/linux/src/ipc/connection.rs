//! How local sockets get names and find each other.
//!
//! Only guests' sockets can be found. The file that `bind` leaves on the host is a mere name, and one that a host
//! process listens on refuses the guest. A listener's queue is its input channel: each connection waits there as
//! a message that carries the server's end.

use super::channel::ChannelId;
use super::pipe::Endpoint;
use super::socket::{AF_UNIX, SocketType};
use crate::Kernel;
use crate::errno::*;
use crate::fs::{FileId, Kind, flags};
use crate::sched::WaitKey;
use crate::task::Pid;

const FAMILY_BYTES: usize = 2;
const LONGEST_NAME: usize = 108;
const LONGEST_BACKLOG: u32 = 4096;

/// What a socket has beyond its data. It is kept with the channel that the socket reads.
#[derive(Clone, Debug, Default)]
pub(super) struct Socket {
    /// A path with its terminator, an abstract name with its leading zero, or nothing.
    pub(super) name: Vec<u8>,
    pub(super) bound: Option<Binding>,
    pub(super) peer_name: Vec<u8>,
    /// A listener has its own process here, for its clients to learn.
    pub(super) peer_process: Pid,
    /// Present once it listens.
    pub(super) backlog: Option<u32>,
    /// For receiving and for sending.
    pub(super) timeouts: [Option<u64>; 2],
    /// Whether a datagram socket was shut for sending. Its peer may have other senders.
    pub(super) silenced: bool,
}

/// What leads to a socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binding {
    /// The file with this inode number, whatever its path has become.
    File(u64),
    /// Its name, among the sockets of its type.
    Abstract,
}

fn is_abstract(name: &[u8]) -> bool {
    name.first() == Some(&0)
}

fn path_in(name: &[u8]) -> &[u8] {
    name.strip_suffix(&[0]).unwrap_or(name)
}

impl Kernel {
    pub(super) fn socket_state(&mut self, endpoint: Endpoint) -> &mut Socket {
        &mut self.channels[endpoint.any_channel()].socket
    }

    /// The name in a `sockaddr_un`.
    fn read_name(&mut self, address: u64, length: u32) -> Answer<Vec<u8>> {
        require((FAMILY_BYTES..=FAMILY_BYTES + LONGEST_NAME).contains(&(length as usize)), EINVAL)?;
        let mut family = self.read_bytes(address, length as usize)?;
        let name = family.split_off(FAMILY_BYTES);
        require(family == (AF_UNIX as u16).to_le_bytes(), EINVAL)?;
        if name.is_empty() || is_abstract(&name) {
            return Ok(name);
        }
        Ok(name.into_iter().take_while(|&byte| byte != 0).chain([0]).collect())
    }

    pub(super) fn write_name(&mut self, address: u64, length: u64, name: &[u8]) -> Answer {
        self.write_sized(address, length, &[&(AF_UNIX as u16).to_le_bytes()[..], name].concat())
    }

    fn bound_socket(&self, own: Endpoint, binding: Binding, name: &[u8]) -> Option<Endpoint> {
        let mut sockets = self.files.iter().filter_map(|(_, file)| file.endpoint());
        sockets.find(|other| {
            let state = &self.channels[other.any_channel()].socket;
            let is_namesake = other.socket == own.socket && state.name == name;
            state.bound == Some(binding) && (binding != Binding::Abstract || is_namesake)
        })
    }

    /// The input channel of the socket that a `sockaddr_un` leads to.
    pub(super) fn find_peer(&mut self, own: Endpoint, address: u64, length: u32) -> Answer<ChannelId> {
        let name = self.read_name(address, length)?;
        require(!name.is_empty(), EINVAL)?;
        let binding = match is_abstract(&name) {
            true => Binding::Abstract,
            false => Binding::File(self.inode_at(path_in(&name))?),
        };
        let peer = self.bound_socket(own, binding, &name).ok_or(ECONNREFUSED)?;
        require(peer.socket == own.socket, EPROTOTYPE).map(|()| peer.any_channel())
    }

    pub(crate) fn sys_bind(&mut self, fd: i32, address: u64, length: u32) -> Answer {
        let ((endpoint, _), mut name) = (self.socket(fd, 0)?, self.read_name(address, length)?);
        require(self.socket_state(endpoint).name.is_empty(), EINVAL)?;
        if name.is_empty() {
            name = format!("\0{:05x}", self.files[self.file_of(fd)?].inode).into_bytes();
        }
        let binding = if is_abstract(&name) {
            require(self.bound_socket(endpoint, Binding::Abstract, &name).is_none(), EADDRINUSE)?;
            Binding::Abstract
        } else {
            self.make_socket_file(path_in(&name))?;
            Binding::File(self.inode_at(path_in(&name))?)
        };
        let state = self.socket_state(endpoint);
        (state.name, state.bound) = (name, Some(binding));
        Ok(0)
    }

    pub(crate) fn sys_listen(&mut self, fd: i32, backlog: u32) -> Answer {
        let ((endpoint, _), pid) = (self.socket(fd, 0)?, self.pid());
        require(endpoint.socket != Some(SocketType::Datagram), EOPNOTSUPP)?;
        let queue = &mut self.channels[endpoint.any_channel()];
        require(queue.socket.bound.is_some() && endpoint.output.is_none(), EINVAL)?;
        queue.framed = true;
        (queue.socket.backlog, queue.socket.peer_process) = (Some(backlog.min(LONGEST_BACKLOG)), pid);
        self.wake_all(WaitKey::Writable(endpoint.any_channel()));
        Ok(0)
    }

    pub(crate) fn sys_connect(&mut self, fd: i32, address: u64, length: u32) -> Answer {
        const AF_UNSPEC: u64 = 0;
        let (file, (endpoint, wait)) = (self.file_of(fd)?, self.socket(fd, 0)?);
        let Some(kind @ (SocketType::Stream | SocketType::SequencedPackets)) = endpoint.socket else {
            let parts = self.read_fields(address, [FAMILY_BYTES])? == [AF_UNSPEC];
            let peer = if parts { None } else { Some(self.find_peer(endpoint, address, length)?) };
            self.direct_output(file, endpoint, peer);
            return Ok(0);
        };
        let queue = self.find_peer(endpoint, address, length)?;
        let (listener, client) = (self.channels[queue].socket.clone(), self.socket_state(endpoint).clone());
        let backlog = listener.backlog.filter(|_| self.channels[queue].has_readers()).ok_or(ECONNREFUSED)?;
        require(endpoint.output.is_none(), EISCONN)?;
        require(client.backlog.is_none(), EINVAL)?;
        if self.channels[queue].packets.len() > backlog as usize {
            return self.await_channel(endpoint, WaitKey::Writable(queue), wait);
        }

        let input = self.create_socket_channel(kind);
        self.channels[input].socket = Socket {
            name: listener.name,
            peer_name: client.name,
            peer_process: self.pid(),
            ..Socket::default()
        };
        self.direct_output(file, endpoint, Some(input));
        self.socket_state(endpoint).peer_process = listener.peer_process;
        let server = self.open_socket(kind, input, endpoint.input, 0);
        self.hold_file(server);
        self.channels[queue].push(&[], &[server]);
        self.wake_all(WaitKey::Readable(queue));
        Ok(0)
    }

    /// Has a socket send to another channel, or to none.
    fn direct_output(&mut self, file: FileId, endpoint: Endpoint, output: Option<ChannelId>) {
        if let Some(new) = output {
            self.channels[new].writers += 1;
            self.socket_state(endpoint).peer_name = self.channels[new].socket.name.clone();
        }
        self.files[file].kind = Kind::Endpoint(Endpoint { output, ..endpoint });
        if let Some(old) = endpoint.output {
            self.channels[old].writers -= 1;
            self.channel_lost_an_end(old);
        }
        self.wake_all(WaitKey::Readable(endpoint.any_channel()));
    }

    pub(crate) fn sys_accept(&mut self, fd: i32, address: u64, length: u64, options: u32) -> Answer {
        require(options & !(flags::CLOSE_ON_EXEC | flags::NON_BLOCKING) == 0, EINVAL)?;
        let (endpoint, wait) = self.socket(fd, 0)?;
        require(endpoint.socket != Some(SocketType::Datagram), EOPNOTSUPP)?;
        let queue = endpoint.any_channel();
        require(self.socket_state(endpoint).backlog.is_some(), EINVAL)?;
        let Some(&server) = self.channels[queue].packets.front().and_then(|packet| packet.files.first())
        else {
            require(!self.channels[queue].shut, EINVAL)?;
            return self.await_channel(endpoint, WaitKey::Readable(queue), wait);
        };
        if address != 0 {
            let server = self.files[server].endpoint().ok_or(ENOTSOCK)?;
            let name = self.socket_state(server).peer_name.clone();
            self.write_name(address, length, &name)?;
        }
        let accepted = self.install(server, 0, options & flags::CLOSE_ON_EXEC != 0)?;
        self.files[server].flags |= options & flags::NON_BLOCKING;
        self.channels[queue].pop(0);
        self.release_file(server);
        self.wake_all(WaitKey::Writable(queue));
        Ok(accepted)
    }

    pub(crate) fn sys_getsockname(&mut self, fd: i32, address: u64, length: u64) -> Answer {
        let (endpoint, _) = self.socket(fd, 0)?;
        let name = self.socket_state(endpoint).name.clone();
        self.write_name(address, length, &name)
    }

    pub(crate) fn sys_getpeername(&mut self, fd: i32, address: u64, length: u64) -> Answer {
        let (endpoint, _) = self.socket(fd, 0)?;
        require(endpoint.output.is_some(), ENOTCONN)?;
        let name = self.socket_state(endpoint).peer_name.clone();
        self.write_name(address, length, &name)
    }
}
