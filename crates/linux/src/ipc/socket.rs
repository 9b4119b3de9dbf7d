//! Local sockets, and the messages that pass between them. There is no network.

use super::channel::{Channel, ChannelId, Received};
use super::pipe::Endpoint;
use crate::Kernel;
use crate::abi::pair;
use crate::errno::*;
use crate::fs::{FileId, flags};
use crate::sched::WaitKey;
use crate::user::{Buffer, total_length};

pub(super) const CAPACITY: usize = 208 << 10;
pub(super) const AF_UNIX: u32 = 1;
const AF_INET: u32 = 2;
const AF_INET6: u32 = 10;
pub(super) const SOL_SOCKET: u32 = 1;
const SCM_RIGHTS: u32 = 1;
const MOST_FILES_IN_A_MESSAGE: u64 = 253;

const PEEK: u32 = 2;
const CONTROL_TRUNCATED: u32 = 8;
const TRUNCATED: u32 = 0x20;
pub(super) const DONT_WAIT: u32 = 0x40;
pub(super) const WAIT_ALL: u32 = 0x100;
const NO_SIGNAL: u32 = 0x4000;
const FILES_CLOSE_ON_EXEC: u32 = 0x4000_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SocketType {
    Stream = 1,
    Datagram = 2,
    SequencedPackets = 5,
}

/// Parts the second argument of `socket` into a type and `O_` flags.
fn type_and_options(family: u32, kind: u32) -> Answer<(SocketType, u32)> {
    require(family == AF_UNIX, EAFNOSUPPORT)?;
    let options = kind & (flags::CLOSE_ON_EXEC | flags::NON_BLOCKING);
    let types = [SocketType::Stream, SocketType::Datagram, SocketType::SequencedPackets];
    Ok((types.into_iter().find(|&known| known as u32 == kind & !options).ok_or(EINVAL)?, options))
}

impl Kernel {
    pub(crate) fn sys_socket(&mut self, family: u32, kind: u32) -> Answer {
        if matches!(family, AF_INET | AF_INET6) {
            self.warn(
                "the guest asked for a network socket, and was refused: the machine has no network".into(),
            );
        }
        let (socket, options) = type_and_options(family, kind)?;
        let input = self.create_socket_channel(socket);
        let file = self.open_socket(socket, input, None, options);
        self.install(file, 0, options & flags::CLOSE_ON_EXEC != 0)
    }

    pub(crate) fn sys_socketpair(&mut self, family: u32, kind: u32, address: u64) -> Answer {
        let (socket, options) = type_and_options(family, kind)?;
        let [there, back] = [(); 2].map(|()| self.create_socket_channel(socket));
        let ends = [(back, there), (there, back)].map(|(input, output)| {
            self.channels[input].socket.peer_process = self.pid();
            self.open_socket(socket, input, Some(output), options)
        });
        self.install_pair(ends, options, address)
    }

    pub(super) fn create_socket_channel(&mut self, socket: SocketType) -> ChannelId {
        self.channels.add(Channel::new(CAPACITY, socket != SocketType::Stream))
    }

    pub(super) fn open_socket(
        &mut self,
        socket: SocketType,
        input: ChannelId,
        output: Option<ChannelId>,
        options: u32,
    ) -> FileId {
        let endpoint = Endpoint { input: Some(input), output, socket: Some(socket) };
        let inode = self.inodes.fresh_number();
        self.open_endpoint(endpoint, options | flags::READ_WRITE, format!("socket:[{inode}]").into(), inode)
    }

    /// The socket behind a descriptor, and whether a call with these options may block on it.
    pub(super) fn socket(&self, fd: i32, options: u32) -> Answer<(Endpoint, bool)> {
        let file = &self.files[self.file_of(fd)?];
        let endpoint = file.endpoint().filter(|endpoint| endpoint.socket.is_some()).ok_or(ENOTSOCK)?;
        Ok((endpoint, file.blocks() && options & DONT_WAIT == 0))
    }

    pub(crate) fn sys_sendto(&mut self, fd: i32, buffers: &[Buffer], options: u32, to: (u64, u32)) -> Answer {
        self.send_message(fd, buffers, &[], options, to)
    }

    pub(crate) fn sys_sendmsg(&mut self, fd: i32, header: u64, options: u32) -> Answer {
        let [name, name_length, vector, count, control, control_length] = self.read_longs(header)?;
        let (buffers, files) =
            (self.read_buffers(vector, count)?, self.read_rights(control, control_length)?);
        self.send_message(fd, &buffers, &files, options, (name, name_length as u32))
    }

    fn send_message(
        &mut self,
        fd: i32,
        buffers: &[Buffer],
        files: &[FileId],
        options: u32,
        (name, name_length): (u64, u32),
    ) -> Answer {
        let (mut endpoint, wait) = self.socket(fd, options)?;
        match endpoint.socket.filter(|_| name != 0 && name_length != 0) {
            Some(SocketType::Datagram) => {
                endpoint.output = Some(self.find_peer(endpoint, name, name_length)?)
            }
            Some(SocketType::Stream) => {
                return fail(if endpoint.output.is_some() { EISCONN } else { EOPNOTSUPP });
            }
            _ => {}
        }
        let result = self.send(endpoint, buffers, files, wait);
        if result == fail(EPIPE) && options & NO_SIGNAL == 0 {
            self.raise_sigpipe();
        }
        result
    }

    /// The size of a `cmsghdr`: its length, level and type.
    fn control_header(&self) -> u64 {
        self.long() as u64 + 8
    }

    fn read_rights(&mut self, mut address: u64, mut left: u64) -> Answer<Vec<FileId>> {
        let (mut files, long) = (Vec::new(), self.long());
        while left >= self.control_header() {
            let [length, kind] = self.read_fields(address, [long, 8])?;
            require((self.control_header()..=left.min(1 << 16)).contains(&length), EINVAL)?;
            for offset in (self.control_header()..length - 3)
                .step_by(4)
                .filter(|_| kind == pair(SOL_SOCKET, SCM_RIGHTS))
            {
                require((files.len() as u64) < MOST_FILES_IN_A_MESSAGE, EINVAL)?;
                let fd = self.read_u32(address + offset)?;
                files.push(self.file_of(fd as i32)?);
            }
            address += length.next_multiple_of(long as u64);
            left = left.saturating_sub(length.next_multiple_of(long as u64));
        }
        Ok(files)
    }

    pub(crate) fn sys_recvfrom(
        &mut self,
        fd: i32,
        buffers: &[Buffer],
        options: u32,
        (name, name_length): (u64, u64),
    ) -> Answer {
        let (count, received) = self.receive(fd, buffers, options)?;
        received.files.into_iter().for_each(|file| self.release_file(file));
        self.write_sender(name, name_length, &received.sender).map(|()| count)
    }

    /// A sender without a name has no address at all.
    fn write_sender(&mut self, address: u64, length: u64, sender: &[u8]) -> Answer<()> {
        match length {
            0 => Ok(()),
            _ if address == 0 || sender.is_empty() => self.write_u32(length, 0),
            _ => self.write_name(address, length, sender).map(drop),
        }
    }

    pub(crate) fn sys_recvmsg(&mut self, fd: i32, header: u64, options: u32) -> Answer {
        let [name, _, vector, buffer_count, control, room] = self.read_longs(header)?;
        let buffers = self.read_buffers(vector, buffer_count)?;
        let (count, Received { bytes, files, length, sender }) = self.receive(fd, &buffers, options)?;
        let fitting = (room.saturating_sub(self.control_header()) / 4) as usize;
        let install = |&file: &FileId| self.install(file, 0, options & FILES_CLOSE_ON_EXEC != 0).ok();
        let fds: Vec<u8> =
            files.iter().take(fitting).map_while(install).flat_map(|fd| (fd as u32).to_le_bytes()).collect();
        files.iter().for_each(|&file| self.release_file(file));

        let control_length = if fds.is_empty() { 0 } else { self.control_header() + fds.len() as u64 };
        if control_length > 0 {
            self.write_fields(control, &[self.long(), 8], &[control_length, pair(SOL_SOCKET, SCM_RIGHTS)])?;
            self.write_bytes(control + self.control_header(), &fds)?;
        }
        let lost_bytes = if length > bytes.len() { TRUNCATED } else { 0 };
        let lost_files = if fds.len() / 4 < files.len() { CONTROL_TRUNCATED } else { 0 };
        let long = self.long() as u64;
        let used = control_length.next_multiple_of(long).min(room);
        let field = |index: u64| header + index * long;
        self.write_longs(field(5), &[used, (lost_bytes | lost_files).into()])?;
        self.write_sender(name, field(1), &sender).map(|()| count)
    }

    /// Fills the buffers, and returns the call's result with the last piece that was read.
    fn receive(&mut self, fd: i32, buffers: &[Buffer], options: u32) -> Answer<(u64, Received)> {
        let ((endpoint, wait), total) = (self.socket(fd, options)?, total_length(buffers));
        let waits_for_all =
            wait && endpoint.socket == Some(SocketType::Stream) && options & (WAIT_ALL | PEEK) == WAIT_ALL;
        loop {
            let (id, done) = (self.await_input(endpoint, wait)?, self.call().progress);
            let (channel, most) = (&mut self.channels[id], total.saturating_sub(done) as usize);
            let received = if options & PEEK != 0 { channel.peek(most) } else { channel.pop(most) };
            self.wake_all(WaitKey::Writable(id));
            if let Err(stop) = self.scatter(buffers, done, &received.bytes) {
                received.files.into_iter().for_each(|file| self.release_file(file));
                return Err(stop);
            }
            let count =
                done + if options & TRUNCATED != 0 { received.length } else { received.bytes.len() } as u64;
            if !waits_for_all || count >= total || received.bytes.is_empty() || !received.files.is_empty() {
                return Ok((count, received));
            }
            self.call_mut().progress = count;
        }
    }

    pub(crate) fn sys_shutdown(&mut self, fd: i32, how: u32) -> Answer {
        const ONLY_RECEIVING: u32 = 0;
        let (endpoint @ Endpoint { input, output, socket }, _) = self.socket(fd, 0)?;
        let mut sides = *[[input, None], [None, output], [input, output]].get(how as usize).ok_or(EINVAL)?;
        if socket == Some(SocketType::Datagram) && how != ONLY_RECEIVING {
            (self.socket_state(endpoint).silenced, sides[1]) = (true, None);
        }
        for id in sides.into_iter().flatten() {
            self.channels[id].shut = true;
            self.channel_lost_an_end(id);
        }
        Ok(0)
    }

    /// Writes as much as the `socklen_t` at `length` allows, and sets that to the full length.
    pub(super) fn write_sized(&mut self, address: u64, length: u64, bytes: &[u8]) -> Answer {
        let room = self.read_u32(length)? as usize;
        self.write_bytes(address, &bytes[..room.min(bytes.len())])?;
        self.write_u32(length, bytes.len() as u32).map(|()| 0)
    }
}
