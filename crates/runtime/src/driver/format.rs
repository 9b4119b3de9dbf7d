//! C's `printf` conversions, with OpenCL's vectors.

/// The widest field, and the most digits.
const WIDEST: usize = 4096;

/// One conversion, such as `%-8.3v4hlf`.
#[derive(Default)]
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    lanes: Option<usize>,
    /// The size that a length modifier gives an integer.
    bytes: Option<usize>,
    letter: u8,
}

/// A little-endian number of up to eight bytes.
pub(super) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The text of one call. `values` are the bytes of its arguments, and `string` reads device memory.
pub(super) fn format(values: &[&[u8]], string: &dyn Fn(u64) -> Vec<u8>) -> Vec<u8> {
    let mut values = values.iter().copied();
    let template = values.next().map(|address| string(number(address))).unwrap_or_default();
    let (mut text, mut rest) = (Vec::new(), &template[..]);
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' || skip(&mut rest, b"%") {
            text.push(byte);
            continue;
        }
        let conversion = Conversion::parse(&mut rest, &mut values);
        let Some(value) = values.next() else { break };
        // A vector of three has the size of four.
        let lanes = conversion.lanes.unwrap_or(1).max(1);
        let pieces = value.chunks((value.len() / lanes.next_power_of_two()).max(1)).take(lanes);
        text.extend(pieces.map(|piece| conversion.apply(piece, string)).collect::<Vec<_>>().join(&b','));
    }
    text
}

fn skip(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    taken
}

fn take_count(text: &mut &[u8]) -> usize {
    let digits = take_while(text, u8::is_ascii_digit);
    digits.iter().fold(0, |count, digit| (count * 10 + usize::from(digit - b'0')).min(WIDEST))
}

impl Conversion {
    fn parse<'a>(text: &mut &[u8], values: &mut impl Iterator<Item = &'a [u8]>) -> Conversion {
        let mut flags = take_while(text, |byte| b"-+ #0".contains(byte)).to_vec();
        let mut count = |text: &mut &[u8]| match skip(text, b"*") {
            true => (values.next().map_or(0, number) as i32).clamp(-(WIDEST as i32), WIDEST as i32),
            false => take_count(text) as i32,
        };
        let width = count(text);
        flags.extend((width < 0).then_some(b'-'));
        let precision = skip(text, b".").then(|| count(text)).and_then(|digits| digits.try_into().ok());
        let lanes = skip(text, b"v").then(|| take_count(text));
        let bytes = match take_while(text, |byte| b"hlzjt".contains(byte)) {
            b"" => None,
            b"hh" => Some(1),
            b"h" => Some(2),
            b"hl" => Some(4),
            _ => Some(8),
        };
        let letter = text.split_off_first().copied().unwrap_or(0);
        Conversion { flags, width: width.unsigned_abs() as usize, precision, lanes, bytes, letter }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn apply(&self, value: &[u8], string: &dyn Fn(u64) -> Vec<u8>) -> Vec<u8> {
        let bits = number(value);
        let mut text = match self.letter.to_ascii_lowercase() {
            b'c' => return self.pad("", &[bits as u8], false),
            b's' => {
                let text = string(bits);
                return self.pad("", &text[..self.precision.unwrap_or(usize::MAX).min(text.len())], false);
            }
            b'p' => self.pad("0x", format!("{bits:x}").as_bytes(), false),
            b'd' | b'i' | b'u' | b'o' | b'x' => self.integer(bits, value.len()),
            b'f' | b'e' | b'g' | b'a' if value.len() == 4 => self.float(f32::from_bits(bits as u32).into()),
            b'f' | b'e' | b'g' | b'a' => self.float(f64::from_bits(bits)),
            _ => Vec::new(),
        };
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    fn pad(&self, prefix: &str, body: &[u8], may_fill: bool) -> Vec<u8> {
        let (prefix, room) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        if self.has(b'-') {
            [prefix, body, &b" ".repeat(room)].concat()
        } else if self.has(b'0') && may_fill {
            [prefix, &b"0".repeat(room), body].concat()
        } else {
            [&b" ".repeat(room), prefix, body].concat()
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn integer(&self, bits: u64, size: usize) -> Vec<u8> {
        let unused = 64 - 8 * self.bytes.unwrap_or(if self.lanes.is_some() { 8 } else { 4 }).min(size);
        let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
        let marked = self.has(b'#') && unsigned != 0;
        let (prefix, digits) = match self.letter.to_ascii_lowercase() {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", if marked { "0" } else { "" })),
            b'x' => (if marked { "0x" } else { "" }, format!("{unsigned:x}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let least = self.precision.unwrap_or(1);
        let digits = if unsigned == 0 { "0".repeat(least) } else { format!("{digits:0>least$}") };
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let (sign, value) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let (base, (mut digits, exponent)) = match self.letter.to_ascii_lowercase() {
            b'f' => ("", (format!("{value:.precision$}"), String::new())),
            b'e' => ("", scientific(value, precision)),
            b'g' => ("", general(value, precision.max(1), self.has(b'#'))),
            _ => ("0x", hexadecimal(value, self.precision)),
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        self.pad(&format!("{sign}{base}"), (digits + &exponent).as_bytes(), true)
    }
}

/// The digits and the power of ten of a value, rounded to `precision` places.
fn decimal(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
    (digits.into(), exponent.parse().expect("the exponent is a number"))
}

fn scientific(value: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal(value, precision);
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let exponent = decimal(value, significant - 1).1;
    let (digits, suffix) = match usize::try_from(significant as i32 - 1 - exponent) {
        Ok(places) if exponent >= -4 => (format!("{value:.places$}"), String::new()),
        _ => scientific(value, significant - 1),
    };
    (if keeps_zeros { digits } else { trimmed(digits) }, suffix)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const PLACES: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let places = precision.unwrap_or(PLACES);
    let kept = places.min(PLACES);
    let exact = (u64::from(biased != 0) << 52 | fraction) as f64;
    let rounded = (exact / (1u64 << (4 * (PLACES - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}{}", "0".repeat(places - kept), width = kept + 1);
    if places > 0 {
        digits.insert(1, '.');
    }
    (if precision.is_some() { digits } else { trimmed(digits) }, format!("p{exponent:+}"))
}

fn trimmed(digits: String) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').into() } else { digits }
}
