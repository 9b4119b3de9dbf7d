//! Sorts the causes of dispatch slots into the few families that a newcomer needs.

use ergscope_results::Stats;

use crate::style::Ink;
use crate::text::ratio;

const PREFIX: &str = "cpu.slots.";

/// Causes that have one kind of remedy.
#[derive(Debug)]
pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// Its part of the bar, which must be told apart without colour too.
    pub(crate) glyph: char,
    pub(crate) ink: Ink,
    causes: &'static [&'static str],
}


pub(crate) const MISPREDICTS: &str = "mispredicts";
pub(crate) const MEMORY: &str = "memory";

/// The last family also takes every cause that no other names.
const FAMILIES: [Family; 6] = [
    Family { name: "useful work", glyph: '█', ink: Ink::Green, causes: &["used"] },
    Family { name: MISPREDICTS, glyph: '▚', ink: Ink::Red, causes: &["wrong_path", "recovery"] },
    Family { name: "front end", glyph: '▒', ink: Ink::Yellow, causes: &["front_end", "icache"] },
    Family { name: MEMORY, glyph: '▓', ink: Ink::Blue, causes: &["memory"] },
    Family {
        name: "execution",
        glyph: '░',
        ink: Ink::Magenta,
        causes: &["rob", "iq", "lsq", "registers", "serialize"],
    },
    Family { name: "other", glyph: '·', ink: Ink::Faint, causes: &[] },
];

/// A family's part of all slots.
#[derive(Debug)]
pub(crate) struct Share<'a> {
    pub(crate) family: &'static Family,
    pub(crate) fraction: f64,
    /// The largest of its causes, with that cause's part of all slots.
    pub(crate) main_cause: (&'a str, f64),
}

pub(crate) fn total(stats: &Stats) -> f64 {
    stats.under(PREFIX).map(|(_, slots)| slots).sum()
}

/// Every family's share, useful work first.
pub(crate) fn shares(stats: &Stats) -> Vec<Share<'_>> {
    let total = total(stats);
    let mut shares: Vec<Share> =
        FAMILIES.iter().map(|family| Share { family, fraction: 0.0, main_cause: ("", 0.0) }).collect();
    for (cause, slots) in stats.under(PREFIX) {
        let family = FAMILIES.iter().position(|family| family.causes.contains(&cause));
        let (share, fraction) = (&mut shares[family.unwrap_or(FAMILIES.len() - 1)], ratio(slots, total));
        share.fraction += fraction;
        if fraction > share.main_cause.1 {
            share.main_cause = (cause, fraction);
        }
    }
    shares
}
