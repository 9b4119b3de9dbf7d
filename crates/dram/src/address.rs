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

/// Reads an address as a number of mixed radix, so that counts need not be powers of two.
#[derive(Clone, Debug)]
pub(crate) struct AddressMap {
    geometry: Geometry,
    bursts_per_run: u64,
    /// Each field with its radix, lowest first.
    fields: Vec<(Field, u64)>,
    bank_hash: bool,
}

impl AddressMap {
    pub(crate) fn new(config: &Config) -> AddressMap {
        let geometry = config.geometry();
        let run = config.interleave.map_or(geometry.request_bytes(), |bytes| bytes.0);
        let radix = |field| match field {
            Field::Channel => geometry.channels,
            Field::Rank => geometry.ranks,
            Field::BankGroup => geometry.bank_groups,
            Field::Bank => geometry.banks_per_group,
            Field::Row => geometry.rows,
            Field::Column => geometry.row_bytes / run,
        };
        let fields = config.fields().iter().rev().map(|&field| (field, radix(field))).collect();
        AddressMap {
            geometry,
            bursts_per_run: run / geometry.request_bytes(),
            fields,
            bank_hash: config.bank_hash,
        }
    }

    #[inline]
    pub(crate) fn locate(&self, address: u64) -> Location {
        let geometry = &self.geometry;
        let mut rest = address >> geometry.request_bytes().trailing_zeros();
        let within_run = take_digit(&mut rest, self.bursts_per_run);
        let mut digits = [0; 6];
        for &(field, radix) in &self.fields {
            digits[field as usize] = take_digit(&mut rest, radix);
        }
        let digit = |field| digits[field as usize];
        let group = digit(Field::Rank) * geometry.bank_groups + digit(Field::BankGroup);
        let mut bank = group * geometry.banks_per_group + digit(Field::Bank);
        if self.bank_hash {
            bank = (bank + scramble(digit(Field::Row))) % geometry.banks_per_channel();
        }
        Location {
            channel: digit(Field::Channel) as usize,
            bank: bank as usize,
            row: digit(Field::Row) as u32,
            column: (digit(Field::Column) * self.bursts_per_run + within_run) as u32,
        }
    }
}

#[inline]
fn take_digit(number: &mut u64, radix: u64) -> u64 {
    let whole = *number;
    *number = if radix.is_power_of_two() { whole >> radix.trailing_zeros() } else { whole / radix };
    whole - *number * radix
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
