//! Accesses at a first-level cache, and their completion.

use ergscope_engine::Time;

use super::transaction::TransactionId;
use super::{Event, Timing, Waiter};
use crate::coherence::{Demand, Need};
use crate::graph::NodeId;
use crate::{Kind, Port, Reply, Response};

/// Who is told when an access is done.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Requester {
    Client { port: Port, token: u32 },
    Walk(u32),
}

/// The instruction behind an access, and behind the requests and prefetches that it leads to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cause {
    pub(crate) pc: u64,
    pub(crate) account: u8,
    pub(crate) origin: u64,
}

/// An access to a physical address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) address: u64,
    pub(crate) cause: Cause,
    pub(crate) kind: Kind,
    pub(crate) requester: Requester,
    /// Whether the cache's counters and prefetchers have yet to see it.
    pub(crate) fresh: bool,
}

impl Timing {
    /// Looks an access up. The lookup ends at `at`. A client that hears `Full` is woken when there is room.
    #[inline(never)]
    pub(crate) fn access(&mut self, cache: NodeId, access: Access, now: Time, at: Time) -> Response {
        self.now = self.now.max(now);
        let response = self.look_up_access(cache, access, at);
        if let (Response::Full, Requester::Client { port, .. }) = (response, access.requester) {
            let controller = &mut self.controllers[cache];
            controller.counters.mshr_full += 1;
            if !controller.refused.contains(&port) {
                controller.refused.push(port);
            }
        }
        response
    }

    /// Looks up an access that cannot be refused, and tells its requester when it is done.
    pub(crate) fn submit(&mut self, cache: NodeId, access: Access, now: Time, at: Time) {
        self.now = self.now.max(now);
        match self.look_up_access(cache, access, at) {
            Response::Hit(_) if access.kind.is_prefetch() => {}
            Response::Hit(at) => self.events.schedule(at, Event::Done(access.requester)),
            Response::Pending => {}
            Response::Full => self.stall(cache, Waiter::Access(access)),
        }
    }

    #[inline(always)]
    fn look_up_access(&mut self, cache: NodeId, access: Access, at: Time) -> Response {
        let (address, need) = (access.address, Need::of(access.kind));
        if access.kind.is_prefetch() {
            self.prefetch(cache, address, need, access.cause, at);
            return Response::Hit(at);
        }
        if access.kind == Kind::WriteThrough {
            self.write_through(cache, access, at);
            return Response::Pending;
        }
        let tags = &mut self.hierarchy.caches[cache].tags;
        if access.kind == Kind::Refetch
            && let Some(line) = tags.find(address)
        {
            tags.discard(line..=line);
        }
        let line = tags.find(address);
        let fetching = self.controllers[cache].fetching(self.hierarchy.block(cache, address).start);
        // A block that waits only for the right to be written can be read meanwhile.
        let landed = fetching.is_none_or(|id| self.transactions[id].upgrade && need.only_reads());
        if let Some(line) = line.filter(|&line| landed && self.hierarchy.perform(cache, line, address, need))
        {
            let tags = &mut self.hierarchy.caches[cache].tags;
            tags.touch(line);
            tags.set_shortcut(address, fetching.is_none().then_some(line));
            if access.fresh {
                self.controllers[cache].count_hit(!need.only_reads());
                self.controllers[cache].count_non_coherent(need, true);
            }
            if tags.use_prefetched(line) {
                self.controllers[cache].counters.useful_prefetches += 1;
                self.train(cache, address, access.cause, at);
            }
            return Response::Hit(at);
        }
        if fetching.is_none() && !self.controllers[cache].has_free_mshr() {
            return Response::Full;
        }
        if access.fresh {
            self.controllers[cache].count_miss(!need.only_reads(), access.cause.account);
            self.controllers[cache].count_non_coherent(need, false);
            self.log.note_cache(cache, access.cause.origin);
        }
        let waiter = Waiter::Access(Access { fresh: false, ..access });
        match fetching {
            Some(id) => self.merge(cache, id, waiter, access.fresh.then_some(access.cause), at),
            None => self.miss(cache, access, line.is_some(), waiter, at),
        }
        Response::Pending
    }

    #[inline(always)]
    fn miss(&mut self, cache: NodeId, access: Access, upgrade: bool, waiter: Waiter, at: Time) {
        let demand = Demand { address: access.address, need: Need::of(access.kind), speculative: false };
        let id = self.begin(cache, demand, access.cause, upgrade);
        self.transactions[id].waiters.push((cache, waiter));
        self.descend(id, at);
        if access.fresh && access.kind != Kind::Flush {
            self.train(cache, access.address, access.cause, at);
        }
    }

    /// The block that an access waited for has landed. The access is done even if the block has been promised
    /// to another cache meanwhile, which is why every request makes progress.
    #[inline(always)]
    pub(super) fn resume_access(&mut self, cache: NodeId, access: Access, landed: TransactionId) {
        if self.transactions[landed].demand.need.covers(Need::of(access.kind)) {
            self.finish_now(access.requester);
        } else {
            self.submit(cache, access, self.now, self.now);
        }
    }

    #[inline(always)]
    pub(super) fn finish_now(&mut self, requester: Requester) {
        match requester {
            Requester::Client { port, token } => self.reply(port, Some(token)),
            Requester::Walk(_) => self.events.schedule(self.now, Event::Done(requester)),
        }
    }

    #[inline(always)]
    pub(super) fn reply(&mut self, port: Port, token: Option<u32>) {
        self.replies.push_back(Reply { core: port.core(), side: port.side(), token });
    }
}
