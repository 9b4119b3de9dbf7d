//! Pipes, and the reading and writing that sockets share with them.

use std::path::PathBuf;

use super::channel::{ATOMIC_WRITE, Channel, ChannelId};
use super::socket::SocketType;
use crate::Kernel;
use crate::errno::*;
use crate::fs::{FileId, Kind, OpenFile, flags};
use crate::sched::{OnSignal, WaitKey};
use crate::user::{Buffer, total_length};

const PIPE_CAPACITY: usize = 64 << 10;
const LARGEST_PIPE: usize = 1 << 20;

/// One end of a pipe, or a socket. A socket always has an input, and has an output once it is connected.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Endpoint {
    pub(crate) input: Option<ChannelId>,
    pub(crate) output: Option<ChannelId>,
    pub(crate) socket: Option<SocketType>,
}

impl Endpoint {
    pub(crate) fn any_channel(&self) -> ChannelId {
        self.input.or(self.output).expect("an endpoint has a channel")
    }

    fn output_channel(&self) -> Answer<ChannelId> {
        Ok(self.output.ok_or(if self.socket.is_some() { ENOTCONN } else { EBADF })?)
    }
}

impl Kernel {
    pub(crate) fn sys_pipe(&mut self, address: u64, options: u32) -> Answer {
        require(options & !(flags::CLOSE_ON_EXEC | flags::NON_BLOCKING) == 0, EINVAL)?;
        let (channel, inode) =
            (self.channels.add(Channel::new(PIPE_CAPACITY, false)), self.inodes.fresh_number());
        let ends = [flags::READ_ONLY, flags::WRITE_ONLY].map(|access| {
            self.open_pipe_end(channel, access | options, format!("pipe:[{inode}]").into(), inode)
        });
        self.install_pair(ends, options, address)
    }

    /// Gives two new files descriptors and stores those at `address`, or leaves nothing behind.
    pub(super) fn install_pair(&mut self, files: [FileId; 2], options: u32, address: u64) -> Answer {
        let fds = files.map(|file| self.install(file, 0, options & flags::CLOSE_ON_EXEC != 0));
        let stored = fds[0].and_then(|first| self.write_words(address, &[first | fds[1]? << 32]));
        if stored.is_err() {
            fds.into_iter().flatten().try_for_each(|fd| self.sys_close(fd as i32).map(drop))?;
        }
        stored.map(|()| 0)
    }

    pub(crate) fn create_fifo_channel(&mut self, fifo: ergscope_vm::FileId) -> ChannelId {
        let mut channel = Channel::new(PIPE_CAPACITY, false);
        channel.fifo = Some(fifo);
        self.channels.add(channel)
    }

    pub(crate) fn open_pipe_end(
        &mut self,
        channel: ChannelId,
        options: u32,
        path: PathBuf,
        inode: u64,
    ) -> FileId {
        let unless = |access| (options & flags::ACCESS_MODE != access).then_some(channel);
        let endpoint =
            Endpoint { input: unless(flags::WRITE_ONLY), output: unless(flags::READ_ONLY), socket: None };
        self.open_endpoint(endpoint, options, path, inode)
    }

    pub(super) fn open_endpoint(
        &mut self,
        endpoint: Endpoint,
        options: u32,
        path: PathBuf,
        inode: u64,
    ) -> FileId {
        endpoint.input.into_iter().for_each(|input| self.channels[input].readers += 1);
        endpoint.output.into_iter().for_each(|output| self.channels[output].writers += 1);
        for id in endpoint.input.into_iter().chain(endpoint.output) {
            if self.channels[id].is_connected() {
                self.channels[id].met = true;
                self.wake_all(WaitKey::Partner(id));
            }
        }
        self.files.add(OpenFile::new(Kind::Endpoint(endpoint), options, path, inode))
    }

    /// Returns the files that were in flight to it, for the caller to release.
    pub(crate) fn close_endpoint(&mut self, endpoint: Endpoint) -> Vec<FileId> {
        let mut stranded = Vec::new();
        if let Some(input) = endpoint.input {
            self.channels[input].readers -= 1;
            if endpoint.socket.is_some() {
                stranded = self.channels[input].clear();
            }
            self.channel_lost_an_end(input);
        }
        if let Some(output) = endpoint.output {
            self.channels[output].writers -= 1;
            self.channel_lost_an_end(output);
        }
        stranded
    }

    pub(super) fn channel_lost_an_end(&mut self, id: ChannelId) {
        let channel = &mut self.channels[id];
        if channel.is_connected() {
            return;
        }
        channel.arrivals += 1;
        channel.departures += 1;
        if channel.readers + channel.writers == 0
            && let Some(fifo) = self.channels.remove(id).fifo
        {
            self.forget_fifo_channel(fifo);
        }
        self.wake_all(WaitKey::Readable(id));
        self.wake_all(WaitKey::Writable(id));
    }

    /// Succeeds once a read of the channel would not block.
    pub(super) fn await_input(&mut self, endpoint: Endpoint, wait: bool) -> Answer<ChannelId> {
        let id = endpoint.input.ok_or(EBADF)?;
        match endpoint.socket.filter(|_| endpoint.output.is_none()) {
            Some(SocketType::Stream) => return fail(EINVAL),
            Some(SocketType::SequencedPackets) => return fail(ENOTCONN),
            _ => {}
        }
        let channel = &self.channels[id];
        let ended = endpoint.socket != Some(SocketType::Datagram) && !channel.has_writers();
        if channel.is_empty() && !ended {
            self.await_channel(endpoint, WaitKey::Readable(id), wait)
        } else {
            Ok(id)
        }
    }

    /// Blocks, unless the caller must not `wait` or its socket's timeout has passed.
    pub(super) fn await_channel<T>(&mut self, endpoint: Endpoint, key: WaitKey, wait: bool) -> Answer<T> {
        let timeout = self.socket_state(endpoint).timeouts[usize::from(matches!(key, WaitKey::Writable(_)))];
        require(wait && !self.timed_out(timeout), EAGAIN)?;
        self.block(&[key], if timeout.is_some() { OnSignal::Fail } else { OnSignal::Restartable })
    }

    pub(crate) fn read_endpoint(&mut self, endpoint: Endpoint, most: usize, wait: bool) -> Answer<Vec<u8>> {
        let id = self.await_input(endpoint, wait)?;
        let received = self.channels[id].pop(most);
        self.wake_all(WaitKey::Writable(id));
        received.files.into_iter().for_each(|file| self.release_file(file));
        Ok(received.bytes)
    }

    /// As a read that leaves the bytes where they are.
    pub(crate) fn peek_endpoint(&mut self, endpoint: Endpoint, most: usize, wait: bool) -> Answer<Vec<u8>> {
        self.await_input(endpoint, wait).map(|id| self.channels[id].peek(most).bytes)
    }

    pub(crate) fn write_endpoint(&mut self, endpoint: Endpoint, buffers: &[Buffer], wait: bool) -> Answer {
        let result = self.send(endpoint, buffers, &[], wait);
        if result == fail(EPIPE) {
            self.raise_sigpipe();
        }
        result
    }

    /// Sends all the buffers, over several attempts if the reader is slow. `files` go with the first byte.
    pub(super) fn send(
        &mut self,
        endpoint: Endpoint,
        buffers: &[Buffer],
        files: &[FileId],
        wait: bool,
    ) -> Answer {
        let (id, total) = (endpoint.output_channel()?, total_length(buffers));
        if self.channels[id].framed {
            require(total < self.channels[id].capacity as u64, EMSGSIZE)?;
            let bytes = self.gather(buffers, 0, total)?;
            return self.push_to_endpoint(endpoint, &bytes, files, wait).map(|count| count as u64);
        }
        while let done = self.call().progress
            && done < total
        {
            // More than is atomic, so that a long write takes whatever room there is.
            let step = (total - done).min(self.channels[id].room().max(ATOMIC_WRITE + 1) as u64);
            let bytes = self.gather(buffers, done, step);
            match bytes.and_then(|bytes| {
                self.push_to_endpoint(endpoint, &bytes, if done == 0 { files } else { &[] }, wait)
            }) {
                Err(Stop::Error(_)) if done > 0 => break,
                count => self.call_mut().progress += count? as u64,
            }
        }
        Ok(self.call().progress)
    }

    /// Sends what fits, and tells how much that was.
    pub(crate) fn push_to_endpoint(
        &mut self,
        endpoint: Endpoint,
        bytes: &[u8],
        files: &[FileId],
        wait: bool,
    ) -> Answer<usize> {
        let id = endpoint.output_channel()?;
        require(!self.socket_state(endpoint).silenced, EPIPE)?;
        let sender = self.socket_state(endpoint).name.clone();
        let channel = &mut self.channels[id];
        require(channel.readers > 0 || endpoint.socket != Some(SocketType::Datagram), ECONNREFUSED)?;
        require(channel.has_readers(), EPIPE)?;
        let needed = if channel.framed || bytes.len() <= ATOMIC_WRITE { bytes.len().max(1) } else { 1 };
        require(needed <= channel.capacity, EMSGSIZE)?;
        if channel.room() < needed {
            return self.await_channel(endpoint, WaitKey::Writable(id), wait);
        }
        let count = bytes.len().min(channel.room());
        channel.push(&bytes[..count], files);
        channel.sign(sender);
        files.iter().for_each(|&file| self.hold_file(file));
        self.wake_all(WaitKey::Readable(id));
        Ok(count)
    }

    /// A pipe's capacity, after changing it if asked. A host pipe keeps its own.
    pub(crate) fn pipe_capacity(&mut self, file: FileId, new: Option<u32>) -> Answer {
        let id = self.files[file].endpoint().filter(|end| end.socket.is_none()).ok_or(EBADF)?.any_channel();
        if let Some(new) = new {
            require(new as usize <= LARGEST_PIPE, EPERM)?;
            self.channels[id].capacity = (new as usize).next_power_of_two().max(ATOMIC_WRITE);
            self.wake_all(WaitKey::Writable(id));
        }
        Ok(self.channels[id].capacity as u64)
    }
}
