//! A one-way queue of data: a pipe is one, and a socket pair is two.

use std::collections::VecDeque;

use super::connection::Socket;
use crate::fs::FileId;

/// The number of a [`Channel`].
pub(crate) type ChannelId = u32;

/// Writes up to this size are never split.
pub(super) const ATOMIC_WRITE: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Channel {
    /// The FIFO that leads here, if any.
    pub(crate) fifo: Option<ergscope_vm::FileId>,
    pub(super) capacity: usize,
    /// Whether each write is read as one message.
    pub(super) framed: bool,
    pub(super) readers: u32,
    pub(super) writers: u32,
    /// Whether it has ever had a reader and a writer at once.
    pub(super) met: bool,
    /// Whether `shutdown` closed it.
    pub(super) shut: bool,
    /// Counts of what a reader and a writer could notice, for edge-triggered polling.
    pub(super) arrivals: u64,
    pub(super) departures: u64,
    pub(super) packets: VecDeque<Packet>,
    pub(super) bytes: usize,
    /// The socket that reads it, if one does.
    pub(super) socket: Socket,
}

#[derive(Debug, Default)]
pub(super) struct Packet {
    pub(super) bytes: VecDeque<u8>,
    /// Open files in flight (`SCM_RIGHTS`), each with a reference.
    pub(super) files: Vec<FileId>,
    /// The name of the socket that sent it.
    pub(super) sender: Vec<u8>,
}

/// What one read gets.
#[derive(Debug, Default)]
pub(super) struct Received {
    pub(super) bytes: Vec<u8>,
    pub(super) files: Vec<FileId>,
    /// The length of the whole message, of which `bytes` may be only the start.
    pub(super) length: usize,
    pub(super) sender: Vec<u8>,
}

impl Channel {
    pub(super) fn new(capacity: usize, framed: bool) -> Channel {
        Channel { capacity, framed, ..Channel::default() }
    }

    pub(crate) fn has_readers(&self) -> bool {
        self.readers > 0 && !self.shut
    }

    pub(super) fn has_writers(&self) -> bool {
        self.writers > 0 && !self.shut
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.has_readers() && self.has_writers()
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.socket.backlog.is_some()
    }

    pub(crate) fn has_met(&self) -> bool {
        self.met
    }

    pub(super) fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    pub(crate) fn bytes_ready(&self) -> usize {
        if self.framed { self.packets.front().map_or(0, |packet| packet.bytes.len()) } else { self.bytes }
    }

    /// Messages take a byte more than their length, so that empty ones fill it too.
    pub(super) fn room(&self) -> usize {
        self.capacity.saturating_sub(self.bytes + if self.framed { self.packets.len() } else { 0 })
    }

    pub(super) fn push(&mut self, bytes: &[u8], files: &[FileId]) {
        let joins =
            !self.framed && files.is_empty() && self.packets.back().is_some_and(|last| last.files.is_empty());
        if !joins {
            self.packets.push_back(Packet { files: files.to_vec(), ..Packet::default() });
        }
        self.packets.back_mut().expect("there is a packet").bytes.extend(bytes);
        self.bytes += bytes.len();
        self.arrivals += 1;
    }

    /// Names the sender of what was pushed last.
    pub(super) fn sign(&mut self, sender: Vec<u8>) {
        self.packets.back_mut().expect("there is a packet").sender = sender;
    }

    /// One message, or a stream's bytes up to and including the first that came with files.
    pub(super) fn peek(&self, most: usize) -> Received {
        let mut received = Received::default();
        for packet in &self.packets {
            let count = packet.bytes.len().min(most - received.bytes.len());
            received.sender.clone_from(&packet.sender);
            let (front, back) = packet.bytes.as_slices();
            received.bytes.extend(&front[..count.min(front.len())]);
            received.bytes.extend(&back[..count.saturating_sub(front.len())]);
            received.length += if self.framed { packet.bytes.len() } else { count };
            if self.framed || !packet.files.is_empty() || received.bytes.len() == most {
                break;
            }
        }
        received
    }

    pub(super) fn pop(&mut self, most: usize) -> Received {
        let mut received = self.peek(most);
        let mut left = received.length;
        self.bytes -= left;
        self.departures += 1;
        while let Some(packet) = self.packets.front_mut() {
            received.files.append(&mut packet.files);
            left -= packet.bytes.drain(..left.min(packet.bytes.len())).len();
            if packet.bytes.is_empty() {
                self.packets.pop_front();
            }
            if left == 0 {
                break;
            }
        }
        received
    }

    /// Drops the data, and returns the files that were in flight.
    pub(super) fn clear(&mut self) -> Vec<FileId> {
        self.bytes = 0;
        self.packets.drain(..).flat_map(|packet| packet.files).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_gives_back_its_bytes_in_order_however_they_are_cut() {
        let (mut random, mut channel) = (ergscope_engine::Random::new(1), Channel::new(1 << 20, false));
        let (mut sent, mut received) = (Vec::new(), Vec::new());
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..1 + random.below(40)).map(|_| random.next_u64() as u8).collect();
            channel.push(&bytes, if random.chance(0.1) { &[7] } else { &[] });
            sent.extend(bytes);
            received.extend(channel.pop(1 + random.below(40) as usize).bytes);
            assert_eq!(channel.bytes_ready(), sent.len() - received.len());
        }
        assert!(sent.starts_with(&received) && received.len() > 20_000);
    }

    #[test]
    fn a_message_is_read_once_and_its_rest_is_lost() {
        let mut channel = Channel::new(100, true);
        [&b"hello"[..], b"", b"you"].iter().for_each(|message| channel.push(message, &[]));
        let reads = [2, 9, 9].map(|most| channel.pop(most)).map(|received| (received.bytes, received.length));
        assert_eq!(reads, [(b"he".to_vec(), 5), (Vec::new(), 0), (b"you".to_vec(), 3)]);
    }
}
