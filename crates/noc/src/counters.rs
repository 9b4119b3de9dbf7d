//! What links, buffers and nodes count.

ergscope_engine::counters! {
    pub(crate) struct NetworkCounters {
        /// Messages that were sent.
        messages: "messages",
        /// Messages whose arrival is settled.
        delivered: "messages",
        /// Bytes that were sent.
        bytes: "bytes",
        /// Flits that were sent.
        flits: "flits",
        /// Network cycles from sending to arrival, summed over messages.
        transit_cycles: "cycles",
    }
    ratios {
        /// Mean network cycles from sending to arrival.
        latency: "cycles" = transit_cycles / delivered,
    }
}

ergscope_engine::counters! {
    pub(crate) struct EndpointCounters {
        /// Messages that it sent.
        sent: "messages",
        /// Bytes that it sent.
        sent_bytes: "bytes",
        /// Messages that it received.
        received: "messages",
        /// Bytes that it received.
        received_bytes: "bytes",
        /// Network cycles from sending to arrival, summed over the messages that it received.
        transit_cycles: "cycles",
    }
    ratios {
        /// Mean network cycles that a message took to reach it.
        latency: "cycles" = transit_cycles / received,
    }
}

ergscope_engine::counters! {
    pub(crate) struct SwitchCounters {
        /// Flits that crossed the router or bus.
        flits: "flits",
    }
}

ergscope_engine::counters! {
    pub(crate) struct LinkCounters {
        /// Network cycles, summed over links.
        cycles: "cycles",
        /// Flits that crossed the link.
        flits: "flits",
        /// Cycles in which the link was busy.
        busy_cycles: "cycles",
        /// Flits in the buffers at the link's far end, summed over cycles.
        buffered: "flit-cycles",
    }
    ratios {
        /// The share of cycles in which the link was busy.
        utilization: "fraction" = busy_cycles / cycles,
        /// Mean flits in the buffers at the link's far end.
        buffer_occupancy: "flits" = buffered / cycles,
    }
}

ergscope_engine::counters! {
    /// What a link, or a lane of a bus, has carried in the store-and-forward model.
    pub(crate) struct TransferCounters {
        /// Messages that it carried.
        messages: "messages",
        /// Bytes that it carried.
        bytes: "bytes",
        /// Cycles for which they held it.
        cycles: "cycles",
    }
}

ergscope_engine::counters! {
    pub(crate) struct BufferCounters {
        /// Messages in one virtual channel's buffer at one end of a link, summed over cycles.
        held_messages: "message-cycles",
        /// Bytes in that buffer, summed over cycles.
        held_bytes: "byte-cycles",
    }
}
