//! Which channel, bank and row an address lies in.

use crate::config::{Config, Field};
use crate::standard::Geometry;

/// Where a burst lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub(crate) channel: usize,
    /// Counted through the channel: rank by rank, and group by group.
    pub(crate) bank: usize,
    pub(crate) row: u32,
    pub(crate) column: u32,
}

/// One digit of an address, read as a number of mixed radix so that counts need not be powers of two.
#[derive(Clone, Copy, Debug)]
enum Digit {
    Bits { shift: u32, mask: u64 },
    Quotient { weight: u64, radix: u64 },
}

impl Digit {
    fn new(weight: u64, radix: u64) -> Digit {
        if weight.is_power_of_two() && radix.is_power_of_two() {
            Digit::Bits { shift: weight.ilog2(), mask: radix - 1 }
        } else {
            Digit::Quotient { weight, radix }
        }
    }

    #[inline]
    fn of(self, address: u64) -> u64 {
        match self {
            Digit::Bits { shift, mask } => address >> shift & mask,
            Digit::Quotient { weight, radix } => address / weight % radix,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct AddressMap {
    geometry: Geometry,
    /// A run is the consecutive bursts that lie below every field.
    bursts_per_run: u64,
    within_run: Digit,
    /// The digit of each [`Field`].
    digits: [Digit; 6],
    bank_hash: bool,
}

impl AddressMap {
    pub(crate) fn new(config: &Config) -> AddressMap {
        let geometry = config.geometry();
        let run = config.interleave.map_or(geometry.request_bytes(), |bytes| bytes.0);
        let bursts_per_run = run / geometry.request_bytes();
        let within_run = Digit::new(geometry.request_bytes(), bursts_per_run);
        let (mut digits, mut weight) = ([within_run; 6], run);
        for &field in config.fields().iter().rev() {
            let radix = match field {
                Field::Channel => geometry.channels,
                Field::Rank => geometry.ranks,
                Field::BankGroup => geometry.bank_groups,
                Field::Bank => geometry.banks_per_group,
                Field::Row => geometry.rows,
                Field::Column => geometry.row_bytes / run,
            };
            digits[field as usize] = Digit::new(weight, radix);
            weight *= radix;
        }
        AddressMap { geometry, bursts_per_run, within_run, digits, bank_hash: config.bank_hash }
    }

    #[inline]
    pub(crate) fn channel(&self, address: u64) -> usize {
        self.digits[Field::Channel as usize].of(address) as usize
    }

    #[inline]
    pub(crate) fn locate(&self, address: u64) -> Location {
        let (geometry, digit) = (&self.geometry, |field| self.digits[field as usize].of(address));
        let group = digit(Field::Rank) * geometry.bank_groups + digit(Field::BankGroup);
        let mut bank = group * geometry.banks_per_group + digit(Field::Bank);
        if self.bank_hash {
            bank = (bank + scramble(digit(Field::Row))) % geometry.banks_per_channel();
        }
        Location {
            channel: self.channel(address),
            bank: bank as usize,
            row: digit(Field::Row) as u32,
            column: (digit(Field::Column) * self.bursts_per_run + self.within_run.of(address)) as u32,
        }
    }
}

/// Makes every bit of a row count. Real controllers use XOR trees, which their makers do not publish.
fn scramble(row: u64) -> u64 {
    row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ergscope_engine::Bytes;

    use super::*;
    use crate::Standard;

    #[test]
    fn ddr4_has_column_group_bank_rank_and_row_from_bit_6_up() {
        let map = AddressMap::new(&Config::of(Standard::Ddr4_3200));
        let location = map.locate(77 << 18 | 1 << 17 | 2 << 15 | 3 << 13 | 5 << 6 | 63);
        assert_eq!(location, Location { channel: 0, bank: 16 + 3 * 4 + 2, row: 77, column: 5 });
    }

    #[test]
    fn every_burst_has_a_place_of_its_own_on_three_hashed_channels() {
        let mut config =
            Config { bank_hash: true, interleave: Some(Bytes(256)), ..Config::of(Standard::Hbm2) };
        (config.geometry.channels, config.geometry.rows) = (Some(3), Some(20));
        let (map, bursts) = (AddressMap::new(&config), config.geometry().capacity() / 64);
        let places: BTreeSet<_> = (0..bursts).map(|burst| map.locate(burst * 64)).collect();
        assert_eq!(places.len() as u64, bursts);
        assert_eq!(map.locate(bursts * 64), map.locate(0));
    }

    #[test]
    fn hashing_spreads_a_stride_of_rows_over_the_banks() {
        let map = AddressMap::new(&Config { bank_hash: true, ..Config::default() });
        let banks: BTreeSet<_> = (0..1024).map(|step| map.locate(step << 24).bank).collect();
        assert_eq!(banks.len(), 32);
    }
}
