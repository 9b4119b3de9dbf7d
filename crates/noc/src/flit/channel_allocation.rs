//! Virtual-channel allocation: separable, input first, round-robin, one iteration.

use super::state::NONE;
use super::{Routers, round_robin};

impl Routers {
    pub(super) fn allocate_channels(&mut self) {
        for &input in &self.wanting_channel {
            let channel = &self.channels[input as usize];
            let port = &self.ports[channel.next_link as usize];
            let free = channel.candidates & !port.owned;
            if free != 0 {
                // The turn runs through all the router's output channels, so on another link it starts afresh.
                let turn = channel.turn.checked_sub(port.first_channel).filter(|&bit| bit < port.channels);
                let output = (port.first_channel + round_robin(free, turn.unwrap_or(0))) as usize;
                if self.channels[output].arbiter.bid(input) {
                    self.contested.push(output);
                }
            }
        }
        while let Some(output) = self.contested.pop() {
            let input = self.channels[output].arbiter.grant();
            let channel = &mut self.channels[input as usize];
            let port = &mut self.ports[channel.next_link as usize];
            (channel.output, channel.turn) = (output as u32, output as u32 + 1);
            port.owned |= 1 << (channel.output - port.first_channel);
            self.winners.push(input);
            self.progressed = true;
        }
        self.wanting_channel.retain(|&input| self.channels[input as usize].output == NONE);
    }

    /// Lets the packets that have just won a channel bid for the switch.
    pub(super) fn release_winners(&mut self) {
        while let Some(input) = self.winners.pop() {
            self.want_switch(input);
        }
    }
}
