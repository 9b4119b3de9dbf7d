//! Splits PTX into tokens, as they are asked for.

/// What is wrong with a text, and at which byte.
#[derive(Debug)]
pub(in crate::ptx) struct Error {
    pub(super) position: usize,
    pub(super) why: String,
}

pub(super) type Result<T> = std::result::Result<T, Error>;

/// A cursor. A token is a name, a directive, a number, a string or one mark; at the end it is empty.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    pub(super) position: usize,
    pub(super) next: &'a str,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

pub(super) fn is_name(token: &str) -> bool {
    token.bytes().next().is_some_and(|first| in_name(first) && !first.is_ascii_digit())
}

/// The length of the token that `text` starts with.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let Some(&first) = bytes.first() else { return 0 };
    if first == b'"' {
        return text[1..].find(['"', '\n']).map_or(text.len(), |end| end + 2);
    }
    if first != b'.' && !in_name(first) {
        return text.chars().next().map_or(0, char::len_utf8);
    }
    let decimal =
        first.is_ascii_digit() && !matches!(bytes.get(1), Some(b'x' | b'X' | b'f' | b'F' | b'd' | b'D'));
    let mut length = 1;
    loop {
        length += match bytes[length..] {
            [b':', b':', ..] => 2,
            [b'.', ..] if first != b'.' => 1,
            [b'+' | b'-', ..] if decimal && bytes[length - 1].eq_ignore_ascii_case(&b'e') => 1,
            [byte, ..] if in_name(byte) => 1,
            _ => return length,
        };
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Tokens<'a> {
        let mut tokens = Tokens { text, position: 0, next: "" };
        tokens.take();
        tokens
    }

    pub(super) fn take(&mut self) -> &'a str {
        let mut rest = &self.text[self.position + self.next.len()..];
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let end = match rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => break,
            };
            rest = rest[2..].split_once(end).map_or("", |(_, after)| after);
        }
        self.position = self.text.len() - rest.len();
        std::mem::replace(&mut self.next, &rest[..token_length(rest)])
    }

    /// Passes over the rest of the next token's line.
    pub(super) fn skip_line(&mut self) {
        self.next = self.text[self.position..].split('\n').next().unwrap_or("");
        self.take();
    }

    pub(super) fn skip_past(&mut self, token: &str) -> Result<()> {
        while !self.next.is_empty() && self.next != token {
            self.take();
        }
        self.expect(token)
    }

    pub(super) fn accept(&mut self, token: &str) -> bool {
        self.next == token && !self.take().is_empty()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub(super) fn name(&mut self) -> Result<&'a str> {
        if is_name(self.next) { Ok(self.take()) } else { Err(self.unexpected("a name")) }
    }

    /// A whole number no greater than `limit`.
    pub(super) fn count(&mut self, limit: u32) -> Result<u32> {
        let count = integer(self.next).filter(|&count| count <= limit.into());
        let count = count.ok_or_else(|| self.unexpected(&format!("a number up to {limit}")))?;
        self.take();
        Ok(count as u32)
    }

    /// A number with an optional sign.
    pub(super) fn number(&mut self) -> Result<Number> {
        let negative = self.accept("-");
        let hexadecimal = |prefixes: [&str; 2]| {
            let digits = prefixes.iter().find_map(|prefix| self.next.strip_prefix(prefix))?;
            u64::from_str_radix(digits, 16).ok()
        };
        let number = if let Some(value) = integer(self.next) {
            Number::Integer(if negative { value.wrapping_neg() } else { value })
        } else if let Some(bits) = hexadecimal(["0f", "0F"]) {
            Number::Single(bits as u32 ^ u32::from(negative) << 31)
        } else {
            let decimal = || self.next.parse().ok().filter(|_| !is_name(self.next));
            let value = hexadecimal(["0d", "0D"]).map(f64::from_bits).or_else(decimal);
            let value = value.ok_or_else(|| self.unexpected("a number"))?;
            Number::Double(if negative { -value } else { value })
        };
        self.take();
        Ok(number)
    }

    /// `+ 8`, `+ -8`, `- 8` or nothing.
    pub(super) fn offset(&mut self) -> Result<u64> {
        if !self.accept("+") && self.next != "-" {
            return Ok(0);
        }
        match self.number()? {
            Number::Integer(offset) => Ok(offset),
            _ => Err(self.error("an offset must be a whole number")),
        }
    }

    pub(super) fn error(&self, why: impl Into<String>) -> Error {
        Error { position: self.position, why: why.into() }
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Error {
        match self.next {
            "" => self.error(format!("expected {wanted}, but the text ends")),
            next => self.error(format!("expected {wanted}, not `{:.60}`", next.escape_debug().to_string())),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::ptx) enum Number {
    Integer(u64),
    Single(u32),
    Double(f64),
}

fn integer(token: &str) -> Option<u64> {
    let token = token.strip_suffix('U').unwrap_or(token);
    match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&token[2..], 16).ok(),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&token[2..], 2).ok(),
        [b'0', ..] => u64::from_str_radix(token, 8).ok(),
        _ => token.parse().ok(),
    }
}
