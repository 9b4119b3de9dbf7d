//! Pipes, sockets, eventfds and epoll sets as a checkpoint holds them.

use std::io;

use serde::{Deserialize, Serialize};

use super::channel::Packet;
use super::connection::{Binding, Socket};
use super::epoll::Interest;
use super::socket::SocketType;
use super::{Channel, ChannelId, Endpoint, Epoll, EventFile};
use crate::checkpoint::{Text, check, inconsistent};
use crate::fs::saved::{Census, Reopened};
use crate::fs::{FileId, Kind};
use crate::{Kernel, Pid};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedChannel {
    number: ChannelId,
    /// A place among the host's files.
    fifo: Option<usize>,
    capacity: usize,
    framed: bool,
    met: bool,
    shut: bool,
    arrivals: u64,
    departures: u64,
    packets: Vec<SavedPacket>,
    #[serde(default)]
    reader: SavedReader,
}

/// The socket that reads a channel.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedReader {
    name: Vec<u8>,
    bound: Option<SavedBinding>,
    peer_name: Vec<u8>,
    peer_process: Pid,
    backlog: Option<u32>,
    timeouts_ns: [Option<u64>; 2],
    silenced: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedBinding {
    File(u64),
    Abstract,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedPacket {
    bytes: Text,
    files: Vec<FileId>,
    #[serde(default)]
    sender: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedEndpoint {
    input: Option<ChannelId>,
    output: Option<ChannelId>,
    socket: Option<SavedSocket>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedSocket {
    Stream,
    Datagram,
    SequencedPackets,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedEventFile {
    count: u64,
    writes: u64,
    reads: u64,
    semaphore: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedEpoll {
    members: Vec<SavedMember>,
    reports: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedMember {
    descriptor: i32,
    file: FileId,
    events: u32,
    data: u64,
    reported: Option<[u64; 2]>,
    turn: u64,
}

impl SavedReader {
    fn of(socket: &Socket) -> SavedReader {
        let Socket { name, bound, peer_name, peer_process, backlog, timeouts, silenced } = socket.clone();
        let bound = bound.map(|binding| match binding {
            Binding::File(inode) => SavedBinding::File(inode),
            Binding::Abstract => SavedBinding::Abstract,
        });
        SavedReader { name, bound, peer_name, peer_process, backlog, timeouts_ns: timeouts, silenced }
    }

    fn restore(&self) -> Socket {
        let &SavedReader { ref name, ref bound, ref peer_name, peer_process, backlog, timeouts_ns, silenced } =
            self;
        let bound = bound.as_ref().map(|binding| match *binding {
            SavedBinding::File(inode) => Binding::File(inode),
            SavedBinding::Abstract => Binding::Abstract,
        });
        let (name, peer_name) = (name.clone(), peer_name.clone());
        Socket { name, bound, peer_name, peer_process, backlog, timeouts: timeouts_ns, silenced }
    }
}

impl SavedChannel {
    pub(crate) fn of(number: ChannelId, channel: &Channel, census: &Census) -> SavedChannel {
        let &Channel {
            fifo,
            capacity,
            framed,
            readers: _,
            writers: _,
            met,
            shut,
            arrivals,
            departures,
            ref packets,
            bytes: _,
            ref socket,
        } = channel;
        let packet = |Packet { bytes, files, sender }: &Packet| SavedPacket {
            bytes: Text::of(&Vec::from(bytes.clone())),
            files: files.clone(),
            sender: sender.clone(),
        };
        let (fifo, packets) =
            (fifo.and_then(|id| census.number_of(id)), packets.iter().map(packet).collect());
        let reader = SavedReader::of(socket);
        SavedChannel { number, fifo, capacity, framed, met, shut, arrivals, departures, packets, reader }
    }

    /// It has no ends yet, and no FIFO.
    pub(crate) fn restore(&self) -> (ChannelId, Channel) {
        let &SavedChannel {
            number,
            fifo: _,
            capacity,
            framed,
            met,
            shut,
            arrivals,
            departures,
            ref packets,
            ref reader,
        } = self;
        let mut channel = Channel { capacity, framed, met, shut, arrivals, departures, ..Channel::default() };
        channel.socket = reader.restore();
        for SavedPacket { bytes, files, sender } in packets {
            channel.bytes += bytes.bytes().len();
            channel.packets.push_back(Packet {
                bytes: bytes.bytes().to_vec().into(),
                files: files.clone(),
                sender: sender.clone(),
            });
        }
        (number, channel)
    }
}

impl SavedEndpoint {
    pub(crate) fn of(Endpoint { input, output, socket }: Endpoint) -> SavedEndpoint {
        let socket = socket.map(|socket| match socket {
            SocketType::Stream => SavedSocket::Stream,
            SocketType::Datagram => SavedSocket::Datagram,
            SocketType::SequencedPackets => SavedSocket::SequencedPackets,
        });
        SavedEndpoint { input, output, socket }
    }
}

impl SavedEventFile {
    pub(crate) fn of(EventFile { count, writes, reads, semaphore }: EventFile) -> SavedEventFile {
        SavedEventFile { count, writes, reads, semaphore }
    }

    pub(crate) fn restore(&self) -> EventFile {
        let &SavedEventFile { count, writes, reads, semaphore } = self;
        EventFile { count, writes, reads, semaphore }
    }
}

impl SavedEpoll {
    pub(crate) fn of(Epoll { interests, reports }: &Epoll) -> SavedEpoll {
        let member = |(&(descriptor, file), &Interest { events, data, reported, turn })| SavedMember {
            descriptor,
            file,
            events,
            data,
            reported,
            turn,
        };
        SavedEpoll { members: interests.iter().map(member).collect(), reports: *reports }
    }

    pub(crate) fn restore(&self) -> Epoll {
        let interest = |&SavedMember { descriptor, file, events, data, reported, turn }| {
            ((descriptor, file), Interest { events, data, reported, turn })
        };
        Epoll { interests: self.members.iter().map(interest).collect(), reports: self.reports }
    }
}

impl Kernel {
    pub(crate) fn restore_endpoint(&mut self, saved: &SavedEndpoint) -> io::Result<Endpoint> {
        let &SavedEndpoint { input, output, socket } = saved;
        let exist = input.iter().chain(&output).all(|&channel| self.channels.get(channel).is_some());
        check(exist && input.or(output).is_some(), "an end of a pipe")?;
        input.into_iter().for_each(|channel| self.channels[channel].readers += 1);
        output.into_iter().for_each(|channel| self.channels[channel].writers += 1);
        let socket = socket.map(|socket| match socket {
            SavedSocket::Stream => SocketType::Stream,
            SavedSocket::Datagram => SocketType::Datagram,
            SavedSocket::SequencedPackets => SocketType::SequencedPackets,
        });
        Ok(Endpoint { input, output, socket })
    }

    /// Ties the restored files to the channels that carry them and to the epoll sets that watch them.
    pub(crate) fn connect_channels(&mut self, channels: &[SavedChannel], host: &Reopened) -> io::Result<()> {
        for saved in channels {
            self.channels[saved.number].fifo =
                saved.fifo.and_then(|fifo| self.restore_fifo(host, fifo, saved.number));
            for &file in saved.packets.iter().flat_map(|packet| &packet.files) {
                self.hold_restored_file(file)?;
            }
        }
        let mut memberships = Vec::new();
        for (set, file) in self.files.iter() {
            if let Kind::Epoll(epoll) = &file.kind {
                memberships.extend(epoll.interests.keys().map(|&(_, member)| (set, member)));
            }
        }
        for (set, member) in memberships {
            self.files
                .get_mut(member)
                .ok_or_else(|| inconsistent("a member of an epoll set"))?
                .watchers
                .push(set);
        }
        Ok(())
    }
}
