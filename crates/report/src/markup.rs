//! A builder of HTML and SVG. Only string literals can become markup: all else is escaped.

use crate::text::printable;

pub(crate) type Attributes<'a> = &'a [(&'static str, &'a str)];

#[derive(Default)]
pub(crate) struct Markup(String);

impl Markup {
    /// An element, with whatever `inside` adds as its content.
    pub(crate) fn element(
        &mut self,
        tag: &'static str,
        attributes: Attributes,
        inside: impl FnOnce(&mut Markup),
    ) {
        self.start(tag, attributes, ">");
        inside(self);
        self.0.extend(["</", tag, ">"]);
    }

    /// An element of a class.
    pub(crate) fn classed(&mut self, tag: &'static str, class: &str, inside: impl FnOnce(&mut Markup)) {
        self.element(tag, &[("class", class)], inside);
    }

    /// An element that holds only text.
    pub(crate) fn leaf(&mut self, tag: &'static str, attributes: Attributes, text: &str) {
        self.element(tag, attributes, |markup| markup.text(text));
    }

    /// An element that cannot have content.
    pub(crate) fn void(&mut self, tag: &'static str, attributes: Attributes) {
        self.start(tag, attributes, "/>");
    }

    pub(crate) fn text(&mut self, text: &str) {
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'&' | b'<' | b'>' | b'"'))
        {
            return self.0.push_str(text);
        }
        for character in printable(text).chars() {
            match character {
                '&' => self.0.push_str("&amp;"),
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '"' => self.0.push_str("&#34;"),
                // XML has no way to write these two.
                '\u{fffe}' | '\u{ffff}' => self.0.push(char::REPLACEMENT_CHARACTER),
                _ => self.0.push(character),
            }
        }
    }

    pub(crate) fn literal(&mut self, markup: &'static str) {
        self.0.push_str(markup);
    }

    pub(crate) fn append(&mut self, other: &Markup) {
        self.0.push_str(&other.0);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn finish(self) -> String {
        self.0
    }

    /// An attribute without a value is left out.
    fn start(&mut self, tag: &'static str, attributes: Attributes, end: &'static str) {
        self.0.extend(["<", tag]);
        for (name, value) in attributes.iter().filter(|(_, value)| !value.is_empty()) {
            self.0.extend([" ", name, "=\""]);
            self.text(value);
            self.0.push('"');
        }
        self.0.push_str(end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_element_or_attribute() {
        let mut markup = Markup::default();
        markup.leaf("p", &[("title", "\" onclick=\"x"), ("id", "")], "</p>&\0");
        assert_eq!(markup.finish(), "<p title=\"&#34; onclick=&#34;x\">&lt;/p&gt;&amp;\\u{0}</p>");
    }
}
