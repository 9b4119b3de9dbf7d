//! Shuffles, votes, matches and reductions, among the lanes of the current path.

use super::Step;
use crate::lanes::lanes_in;
use crate::ptx::op::{Collective, WARP};

impl Step<'_, '_> {
    pub(super) fn collective(&mut self, collective: Collective) {
        let (values, masks) = (self.input(0), self.input(self.op.sources.len() - 1));
        let (mut first, mut second) = ([0; WARP], [0; WARP]);
        let yes = self.predicate(0);
        let value = |lane: usize| self.op.mode.source.integer(values.bits(lane));
        for lane in lanes_in(self.lanes.into()) {
            let members = masks.low[lane] & self.lanes;
            let others = || lanes_in(members.into());
            let alike = || others().map(|other| u32::from(value(other) == value(lane)) << other).sum::<u32>();
            let (result, flag) = match collective {
                Collective::Shuffle(pick) => {
                    let (source, valid) = pick(
                        lane as i32,
                        self.input(1).low[lane] as i32 & 31,
                        self.input(2).low[lane] as i32,
                    );
                    (values.low[if valid { source as usize } else { lane }], valid)
                }
                Collective::Vote(count) => (count(yes & members, members), false),
                Collective::MatchAny => (alike(), false),
                Collective::MatchAll if alike() == members => (members, true),
                Collective::MatchAll => (0, false),
                Collective::Reduce(join) => (others().map(value).reduce(join).unwrap_or(0) as u32, false),
                Collective::ActiveMask => (self.lanes, false),
            };
            (first[lane], second[lane]) = (result.into(), flag.into());
        }
        self.output(0, &first);
        self.output(1, &second);
    }
}
