//! Colour, for terminals.

/// Whether text may hold colour codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// For files and pipes.
    Plain,
    /// For a terminal.
    Colour,
}

/// The terminal's own palette, by its SGR codes, which suits both light and dark themes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ink {
    Bold = 1,
    Faint = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
    Magenta = 35,
}

impl Style {
    pub(crate) fn paint(self, ink: Ink, text: &str) -> String {
        match self {
            Style::Plain => text.into(),
            Style::Colour => format!("\x1b[{}m{text}\x1b[0m", ink as u8),
        }
    }
}
