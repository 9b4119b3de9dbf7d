//! Numbers and words as a summary shows them.

/// Escapes whatever a terminal would obey instead of showing. Line breaks are escaped too.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(|c: char| c.is_control() || reorders(c)) {
        return text.into();
    }
    let show =
        |c: char| if c.is_control() || reorders(c) { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(show).collect()
}

/// A count to three digits: `812`, `8.12 M`.
pub fn rounded(count: f64) -> String {
    if count < 999.5 { format!("{count:.0}") } else { scaled(count, &["", "k", "M", "G", "T"]) }
}

/// A time to three digits: `1.25 ms`.
pub(crate) fn duration(seconds: f64) -> String {
    scaled(seconds * 1e9, &["ns", "µs", "ms", "s"])
}

/// A physical quantity to three digits: `35.1 mJ`.
pub(crate) fn quantity(value: f64, unit: &str) -> String {
    if value == 0.0 {
        format!("0 {unit}")
    } else {
        scaled(value * 1e9, &["n", "µ", "m", "", "k", "M"]) + unit
    }
}

/// A size: `512 KiB`, `1.25 MiB`.
pub(crate) fn bytes(count: f64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let unit = ((count.max(1.0).log2() / 10.0) as usize).min(units.len() - 1);
    format!("{} {}", significant(count / 1024f64.powi(unit as i32), 3), units[unit])
}

/// A number to so many digits, or to a whole number, without trailing zeros.
pub(crate) fn significant(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".into();
    }
    crate::scene::short(value, (digits - 1 - (value.abs().log10().floor() as i32).clamp(-15, 15)).max(0))
        .to_string()
}

fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let decimals = [99.95, 9.995].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$} {}", units[unit])
}

/// An exact count: `8,123,456`.
pub(crate) fn grouped(count: f64) -> String {
    let digits = (count as u64).to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A ratio: `1.035×`.
pub(crate) fn times(ratio: f64) -> String {
    format!("{ratio:.*}×", if ratio < 100.0 { 3 } else { 0 })
}

/// A quotient that is zero when there is nothing to divide by.
pub(crate) fn ratio(above: f64, below: f64) -> f64 {
    if below > 0.0 { above / below } else { 0.0 }
}

/// A command as one would type it, cut to `width` characters.
pub(crate) fn command_line(words: &[String], width: usize) -> String {
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c))
    };
    let quote = |word: &str| {
        if is_plain(word) { word.to_string() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    let mut words = words.iter().map(String::as_str);
    let program = words.next().and_then(|path| path.rsplit('/').next());
    cut(&program.into_iter().chain(words).map(quote).collect::<Vec<_>>().join(" "), width)
}

/// Printable text of at most `width` characters.
pub(crate) fn cut(text: &str, width: usize) -> String {
    let end = text.char_indices().nth(width + 1).map_or(text.len(), |(place, _)| place);
    let text = printable(&text[..end]);
    if text.chars().count() <= width { text } else { text.chars().take(width - 1).chain(['…']).collect() }
}

/// Breaks text into printable lines of at most `width` characters, unless a word is longer.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let mut line = String::new();
        for word in paragraph.split(' ').filter(|word| !word.is_empty()).map(printable) {
            if !line.is_empty() && line.chars().count() + word.chars().count() >= width {
                lines.push(std::mem::take(&mut line));
            }
            line = if line.is_empty() { word } else { format!("{line} {word}") };
        }
        lines.push(line);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let shown = [0.0, 999.0, 1000.0, 9996.0, 999_600.0, 8_123_456.0].map(rounded);
        assert_eq!(shown, ["0", "999", "1.00 k", "10.0 k", "1.00 M", "8.12 M"]);
        assert_eq!([0.00125, 0.9996, 7200.0].map(duration), ["1.25 ms", "1.00 s", "7200 s"]);
        assert_eq!([0.0, 999.0, 1000.0, 8_123_456.0].map(grouped), ["0", "999", "1,000", "8,123,456"]);
    }

    #[test]
    fn quantities_take_a_fitting_prefix() {
        assert_eq!([0.0351, 95.0, 0.0].map(|watts| quantity(watts, "W")), ["35.1 mW", "95.0 W", "0 W"]);
        assert_eq!([64.0, 524_288.0, 1_310_720.0].map(bytes), ["64 B", "512 KiB", "1.25 MiB"]);
        assert_eq!(
            [0.001_234_5, 1.5, 98_765.4].map(|value| significant(value, 3)),
            ["0.00123", "1.5", "98765"]
        );
    }

    #[test]
    fn a_command_is_quoted_and_cut() {
        let words = ["/bin/sh", "-c", "echo it's"].map(String::from);
        assert_eq!(command_line(&words, 40), r"sh -c 'echo it'\''s'");
        assert_eq!(command_line(&words, 6), "sh -c…");
    }
}
