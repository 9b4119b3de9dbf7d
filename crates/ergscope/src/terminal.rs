//! Messages on standard error, and whether a stream may have colour.

use std::env;
use std::io::{self, IsTerminal, Write};

use ergscope_report::{Style, printable};

/// Whether `stream` is a terminal that obeys control codes.
pub(crate) fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub(crate) fn style(stream: &impl IsTerminal) -> Style {
    let declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_capable(stream) && !declined { Style::Colour } else { Style::Plain }
}

/// Writes to standard error. If that is closed, there is nobody to tell.
pub(crate) fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Prints a message that may quote the guest or a file.
pub(crate) fn complain(message: &str) {
    tell(&format!("ergscope: {}\n", message.lines().map(printable).collect::<Vec<_>>().join("\n")));
}

pub(crate) fn warn(warning: &str) {
    complain(&format!("warning: {warning}"));
}
