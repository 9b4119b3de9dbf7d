//! The reports, with version 4.2's sections and keys. Each value is a statistic, or follows from some.

pub(crate) mod dram;
pub(crate) mod gpu;
pub(crate) mod memory;
pub(crate) mod network;
pub(crate) mod spatial;
pub(crate) mod summary;
pub(crate) mod x86;

use std::fmt::Display;

use crate::ini::Values;

/// INI text.
#[derive(Debug, Default)]
pub(crate) struct Report(pub(crate) String);

impl Report {
    fn heading(&mut self, title: &str) {
        self.0 += &format!("{};\n; {title}\n;\n", if self.0.is_empty() { "" } else { "\n" });
    }

    fn section(&mut self, name: impl Display) {
        self.0 += &format!("{}[ {name} ]\n", if self.0.is_empty() { "" } else { "\n" });
    }

    fn put(&mut self, key: impl Display, value: impl Display) {
        self.0 += &format!("{key} = {value}\n");
    }

    fn put_ratio(&mut self, key: impl Display, part: u64, whole: u64) {
        self.put(key, significant(ratio(part, whole)));
    }

    /// A section of the input, with its defaults.
    fn echo(&mut self, name: &str, values: &Values) {
        self.section(format!("Config.{name}"));
        values.all().for_each(|(key, value)| self.put(key, value));
    }
}

/// A ratio of nothing is 0.
fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

fn per_second(count: u64, seconds: f64) -> String {
    format!("{:.0}", if seconds > 0.0 { count as f64 / seconds } else { 0.0 })
}

/// With four significant digits, and no zeros at the end of a fraction.
fn significant(value: f64) -> String {
    format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ratios_have_four_digits() {
        let printed = [0.0, 2.0 / 3.0, 1.25, 0.00053672, 123456.0].map(super::significant);
        assert_eq!(printed, ["0", "0.6667", "1.25", "0.0005367", "123500"]);
    }
}
