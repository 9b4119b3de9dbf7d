//! Queues of messages, which a receiver chooses among by their type.

use std::collections::VecDeque;

use super::{Body, NO_WAIT, REMOVE, SET, STATUS};
use crate::Kernel;
use crate::abi::sign_extend;
use crate::errno::*;
use crate::sched::WaitKey;
use crate::task::Pid;

const CAPACITY: u64 = 16 << 10;
const LARGEST_MESSAGE: u64 = 8 << 10;
const MAY_TRUNCATE: u32 = 0o1_0000;
const EXCEPT: u32 = 0o2_0000;

#[derive(Debug, Default)]
pub(super) struct Queue {
    messages: VecDeque<Message>,
    /// Bounds both the bytes and the number of its messages.
    capacity: u64,
    /// Who last sent and received, and when.
    sent: (Pid, u64),
    received: (Pid, u64),
}

#[derive(Debug)]
struct Message {
    kind: i64,
    text: Vec<u8>,
}

impl Queue {
    fn bytes(&self) -> u64 {
        self.messages.iter().map(|message| message.text.len() as u64).sum()
    }

    /// 0 takes any message, and a negative number the lowest type up to its magnitude.
    fn choose(&self, wanted: i64, except: bool) -> Option<usize> {
        let mut kinds = self.messages.iter().map(|message| message.kind);
        if wanted >= 0 {
            return kinds.position(|kind| wanted == 0 || (kind == wanted) != except);
        }
        kinds.zip(0..).filter(|&(kind, _)| kind <= wanted.saturating_neg()).min().map(|(_, index)| index)
    }
}

impl Kernel {
    fn queue(&mut self, id: i32) -> Answer<&mut Queue> {
        if let Body::Queue(queue) = &mut self.object(id)?.body { Ok(queue) } else { fail(EINVAL) }
    }

    fn signed_long(&self, value: u64) -> i64 {
        (if self.is_i386() { sign_extend(value) } else { value }) as i64
    }

    pub(crate) fn sys_msgget(&mut self, key: u32, options: u32) -> Answer {
        Ok(match self.find_object(key, options, |body| matches!(body, Body::Queue(_)))? {
            Some(id) => id as u64,
            None => {
                self.add_object(key, options, Body::Queue(Queue { capacity: CAPACITY, ..Queue::default() }))
            }
        })
    }

    pub(crate) fn sys_msgsnd(&mut self, id: i32, address: u64, length: u64, options: u32) -> Answer {
        let [kind] = self.read_longs(address)?;
        let (kind, sent) = (self.signed_long(kind), (self.pid(), self.date()));
        require(kind > 0 && length <= LARGEST_MESSAGE, EINVAL)?;
        let text = self.read_bytes(address + self.long() as u64, length as usize)?;
        let queue = self.queue(id)?;
        if queue.bytes() + length > queue.capacity || queue.messages.len() as u64 >= queue.capacity {
            require(options & NO_WAIT == 0, EAGAIN)?;
            return self.await_object(id);
        }
        queue.messages.push_back(Message { kind, text });
        queue.sent = sent;
        self.wake_all(WaitKey::SystemV(id));
        Ok(0)
    }

    pub(crate) fn sys_msgrcv(
        &mut self,
        id: i32,
        address: u64,
        room: u64,
        wanted: u64,
        options: u32,
    ) -> Answer {
        let (wanted, received) = (self.signed_long(wanted), (self.pid(), self.date()));
        let queue = self.queue(id)?;
        let Some(index) = queue.choose(wanted, options & EXCEPT != 0) else {
            require(options & NO_WAIT == 0, ENOMSG)?;
            return self.await_object(id);
        };
        require(queue.messages[index].text.len() as u64 <= room || options & MAY_TRUNCATE != 0, E2BIG)?;
        let Message { kind, mut text } = queue.messages.remove(index).expect("it was just chosen");
        queue.received = received;
        self.wake_all(WaitKey::SystemV(id));
        text.truncate(room as usize);
        self.write_longs(address, &[kind as u64])?;
        self.write_bytes(address + self.long() as u64, &text).map(|()| text.len() as u64)
    }

    pub(crate) fn sys_msgctl(&mut self, id: i32, command: u32, address: u64) -> Answer {
        let (changed, long) = (self.object(id)?.changed, self.long());
        let widths = [8, 8, 8, long, long, long, 4, 4];
        let queue = self.queue(id)?;
        match command {
            REMOVE => Ok(self.remove_object(id)),
            SET => {
                let fields = address.wrapping_add(self.permissions_size() as u64);
                let [.., capacity, _, _] = self.read_fields(fields, widths)?;
                require(capacity <= CAPACITY, EPERM)?;
                self.queue(id)?.capacity = capacity;
                self.wake_all(WaitKey::SystemV(id));
                self.set_object_mode(id, address)
            }
            STATUS => {
                let Queue { capacity, sent: (sender, sent), received: (receiver, received), .. } = *queue;
                let (bytes, count) = (queue.bytes(), queue.messages.len() as u64);
                let fields =
                    [sent, received, changed, bytes, count, capacity, sender.into(), receiver.into()];
                self.write_object_status(id, address, &widths, &fields)
            }
            _ => fail(EINVAL),
        }
    }
}
