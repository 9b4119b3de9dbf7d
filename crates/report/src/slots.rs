//! Sorts the causes of dispatch slots into the few families that a newcomer needs.

use ergscope_results::{Row, Stats};

use crate::chart::Key;
use crate::data::Data;
use crate::scene::Paint;
use crate::style::Ink;
use crate::text::ratio;

pub(crate) const PREFIX: &str = "cpu.slots.";

/// Causes that have one kind of remedy.
#[derive(Debug)]
pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// Its part of the bar, which must be told apart without colour too.
    pub(crate) glyph: char,
    pub(crate) ink: Ink,
    pub(crate) paint: Paint,
    causes: &'static [&'static str],
}

pub(crate) const MISPREDICTS: &str = "mispredicts";
pub(crate) const MEMORY: &str = "memory";

/// The last family also takes every cause that no other names.
pub(crate) const FAMILIES: [Family; 6] = [
    Family { name: "useful work", glyph: '█', ink: Ink::Green, paint: Paint::GREEN, causes: &["used"] },
    Family {
        name: MISPREDICTS,
        glyph: '▚',
        ink: Ink::Red,
        paint: Paint::RED,
        causes: &["wrong_path", "recovery"],
    },
    Family {
        name: "front end",
        glyph: '▒',
        ink: Ink::Yellow,
        paint: Paint::YELLOW,
        causes: &["front_end", "icache"],
    },
    Family { name: MEMORY, glyph: '▓', ink: Ink::Blue, paint: Paint::BLUE, causes: &["memory"] },
    Family {
        name: "execution",
        glyph: '░',
        ink: Ink::Magenta,
        paint: Paint::PURPLE,
        causes: &["rob", "iq", "lsq", "registers", "serialize"],
    },
    Family { name: "other", glyph: '·', ink: Ink::Faint, paint: Paint::GREY, causes: &[] },
];

impl Family {
    pub(crate) fn key(&self) -> Key<'static> {
        (self.name, self.paint)
    }

    /// Whether it takes the causes that no other names.
    pub(crate) fn is_rest(&self) -> bool {
        self.causes.is_empty()
    }
}

/// A cause's place in [`FAMILIES`].
pub(crate) fn family_of(cause: &str) -> usize {
    FAMILIES.iter().position(|family| family.causes.contains(&cause)).unwrap_or(FAMILIES.len() - 1)
}

pub(crate) fn cause_name(cause: &str) -> String {
    let name = match cause {
        "used" => "useful work",
        "recovery" => "refill after a mispredict",
        "front_end" => "fetch and decode",
        "icache" => "instruction cache",
        "memory" => "waiting for data",
        "rob" => "reorder buffer full",
        "iq" => "issue queue full",
        "lsq" => "load or store queue full",
        "registers" => "no free register",
        "serialize" => "draining",
        "no_thread" => "idle hardware thread",
        "frozen" => "frozen to cool",
        other => other,
    };
    name.replace('_', " ")
}

/// The slots of each family, in a row of functions.csv.
pub(crate) fn of_function(data: &Data, function: Row) -> [f64; FAMILIES.len()] {
    let mut slots = [0.0; FAMILIES.len()];
    for (cause, _) in data.stats.under(PREFIX) {
        slots[family_of(cause)] += function.number(&format!("slots.{cause}"));
    }
    slots
}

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
        let (share, fraction) = (&mut shares[family_of(cause)], ratio(slots, total));
        share.fraction += fraction;
        if fraction > share.main_cause.1 {
            share.main_cause = (cause, fraction);
        }
    }
    shares
}
