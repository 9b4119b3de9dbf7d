//! Counts on the command line, as people write them: 30000000, 30M or 3e7.

const SUFFIXES: [(char, u32); 5] = [('k', 3), ('m', 6), ('g', 9), ('b', 9), ('t', 12)];

/// Reads a whole number exactly. Digits may be grouped with `_`.
pub(crate) fn parse(text: &str) -> Result<u64, String> {
    let malformed = || "write a whole number such as 30000000, 30M or 3e7".to_string();
    let plain = text.trim().replace('_', "").to_ascii_lowercase();
    let suffixed = SUFFIXES.iter().find_map(|&(suffix, power)| Some((plain.strip_suffix(suffix)?, power)));
    let (number, power) = match (suffixed, plain.split_once('e')) {
        (Some(suffixed), _) => suffixed,
        (None, Some((number, power))) => (number, power.parse().map_err(|_| malformed())?),
        (None, None) => (plain.as_str(), 0),
    };
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let fraction = fraction.trim_end_matches('0');
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(malformed());
    }
    if power == 0 && number.contains('.') {
        // 30.000 is thirty in one country and thirty thousand in the next.
        return Err(malformed());
    }
    let power = power.checked_sub(fraction.len() as u32).ok_or_else(malformed)?;
    let scaled = digits.parse::<u64>().ok().and_then(|digits| digits.checked_mul(10u64.checked_pow(power)?));
    scaled.ok_or_else(|| format!("the largest count is {}", u64::MAX))
}

/// Reads a count of at least one.
pub(crate) fn parse_positive(text: &str) -> Result<u64, String> {
    match parse(text)? {
        0 => Err("it must be at least 1".into()),
        count => Ok(count),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_as_people_write_them() {
        for text in ["30000000", "30M", "30m", "3e7", "3E+7", "0.03G", "30_000k", " 30 M", "3.0e7"] {
            assert_eq!(parse(text), Ok(30_000_000), "{text}");
        }
        assert_eq!(parse("18446744073709551615"), Ok(u64::MAX));
    }

    #[test]
    fn anything_but_a_whole_count_is_refused() {
        for text in
            ["", "M", "-1", "1.5", "30.000", "1,5M", "1e-3", "1.2345k", "1e20", "1e99", "many", "1e3k"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(parse_positive("0").is_err());
    }
}
