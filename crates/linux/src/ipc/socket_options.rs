//! `setsockopt` and `getsockopt`. Options that only tune a socket are accepted and ignored.

use super::socket::{AF_UNIX, CAPACITY, SOL_SOCKET};
use crate::Kernel;
use crate::abi::pack;
use crate::errno::*;
use crate::time::{from_timeval, timeval};

const TYPE: u32 = 3;
const ERROR: u32 = 4;
const SEND_BUFFER: u32 = 7;
const RECEIVE_BUFFER: u32 = 8;
const PASS_CREDENTIALS: u32 = 16;
const PEER_CREDENTIALS: u32 = 17;
const ACCEPTS: u32 = 30;
const PROTOCOL: u32 = 38;
const DOMAIN: u32 = 39;
/// Each is the timeout for receiving, and the next number is that for sending.
const TIMEOUTS: u32 = 20;
const WIDE_TIMEOUTS: u32 = 66;

impl Kernel {
    /// Which of a socket's timeouts an option is, and the bytes in each field of its `timeval`.
    fn timeout_option(&self, option: u32) -> Option<(usize, usize)> {
        let side = option as usize % 2;
        match option & !1 {
            TIMEOUTS => Some((side, self.long())),
            WIDE_TIMEOUTS => Some((side, 8)),
            _ => None,
        }
    }

    pub(crate) fn sys_setsockopt(&mut self, fd: i32, level: u32, option: u32, value: u64) -> Answer {
        let (endpoint, _) = self.socket(fd, 0)?;
        require(level == SOL_SOCKET, EOPNOTSUPP)?;
        if let Some((side, width)) = self.timeout_option(option) {
            let timeout = from_timeval(self.read_fields(value, [width; 2])?)?;
            self.socket_state(endpoint).timeouts[side] = (timeout > 0).then_some(timeout);
        } else if option == PASS_CREDENTIALS && self.read_u32(value)? != 0 {
            self.warn(
                "SO_PASSCRED is not simulated: messages come without their sender's credentials".into(),
            );
        }
        Ok(0)
    }

    pub(crate) fn sys_getsockopt(
        &mut self,
        fd: i32,
        level: u32,
        option: u32,
        address: u64,
        length: u64,
    ) -> Answer {
        let (endpoint, _) = self.socket(fd, 0)?;
        require(level == SOL_SOCKET, EOPNOTSUPP)?;
        let state = &self.channels[endpoint.any_channel()].socket;
        let ints = |values: &[u32]| values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let bytes: Vec<u8> = match option {
            TYPE => ints(&[endpoint.socket.map_or(0, |socket| socket as u32)]),
            ERROR | PROTOCOL => ints(&[0]),
            ACCEPTS => ints(&[state.backlog.is_some().into()]),
            SEND_BUFFER | RECEIVE_BUFFER => ints(&[CAPACITY as u32]),
            DOMAIN => ints(&[AF_UNIX]),
            PEER_CREDENTIALS if state.peer_process == 0 => ints(&[0, u32::MAX, u32::MAX]),
            PEER_CREDENTIALS => ints(&[state.peer_process, self.credentials.uid, self.credentials.gid]),
            _ => {
                let (side, width) = self.timeout_option(option).ok_or(ENOPROTOOPT)?;
                pack(width, &timeval(state.timeouts[side].unwrap_or(0)))
            }
        };
        self.write_sized(address, length, &bytes)
    }
}
