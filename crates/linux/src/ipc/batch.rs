//! `sendmmsg` and `recvmmsg`: several messages in one call.

use super::socket::{DONT_WAIT, WAIT_ALL};
use crate::Kernel;
use crate::errno::*;

const MOST_MESSAGES: u32 = 1024;
/// An `mmsghdr` is a `msghdr` of this many `long`s, and one more for the message's length.
const HEADER_LONGS: u64 = 7;

impl Kernel {
    /// The addresses of a message's header and of its length.
    fn batch_entry(&self, vector: u64, index: u64) -> (u64, u64) {
        let long = self.long() as u64;
        let header = vector.wrapping_add(index * (HEADER_LONGS + 1) * long);
        (header, header.wrapping_add(HEADER_LONGS * long))
    }

    /// Waits only for the first message. Callers must expect a short count in any case.
    pub(crate) fn sys_sendmmsg(&mut self, fd: i32, vector: u64, count: u32, options: u32) -> Answer {
        let count = u64::from(count.min(MOST_MESSAGES));
        for index in 0..count {
            let (header, length) = self.batch_entry(vector, index);
            match self.sys_sendmsg(fd, header, if index == 0 { options } else { options | DONT_WAIT }) {
                Err(_) if index > 0 => return Ok(index),
                sent => self.write_u32(length, sent? as u32)?,
            }
            self.call_mut().progress = 0;
        }
        Ok(count)
    }

    /// Linux looks at the timeout only after a message. Here, any timeout has passed by then.
    pub(crate) fn sys_recvmmsg(
        &mut self,
        fd: i32,
        vector: u64,
        count: u32,
        options: u32,
        timeout: u64,
    ) -> Answer {
        const WAIT_FOR_ONE: u32 = 0x1_0000;
        let waits_once = self.read_timeout(timeout)?.is_some() || options & WAIT_FOR_ONE != 0;
        // Between attempts, the call's progress counts messages.
        let mut done = std::mem::take(&mut self.call_mut().progress);
        while done < u64::from(count.min(MOST_MESSAGES)) {
            let (header, length) = self.batch_entry(vector, done);
            let options = options & !WAIT_ALL | if done > 0 && waits_once { DONT_WAIT } else { 0 };
            match self.sys_recvmsg(fd, header, options) {
                Ok(received) => self.write_u32(length, received as u32)?,
                Err(Stop::Error(_)) if done > 0 => break,
                stop => {
                    self.call_mut().progress = done;
                    return stop;
                }
            }
            done += 1;
        }
        Ok(done)
    }
}
