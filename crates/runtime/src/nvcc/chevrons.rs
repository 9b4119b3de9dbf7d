//! Editors reformat a launch as `kernel << <1, 1 >> > ()`, which nvcc takes and clang does not.

/// `source` with such chevrons closed up, if it has any. Every other byte keeps its place.
pub(super) fn close_up(source: &[u8]) -> Option<Vec<u8>> {
    let (mut text, mut in_launch) = (source.to_vec(), false);
    for start in 0..text.len() {
        let (before, rest) = text.split_at_mut(start);
        let opens = rest.starts_with(b"<< <") && !before.trim_ascii_end().ends_with(b"operator");
        let closes = in_launch && rest.starts_with(b">> >") && rest[4..].trim_ascii_start().starts_with(b"(");
        if opens || closes {
            rest.swap(2, 3);
        }
        in_launch = rest.starts_with(b"<<<") || (in_launch && !rest.starts_with(b";"));
    }
    (text != source).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_launch_is_changed() {
        assert_eq!(close_up(b"k << <1, n >> > (x);").unwrap(), b"k <<< 1, n >>>  (x);");
        assert_eq!(close_up(b"k<<<1, 1>>>(); friend S &operator<< <T>(); a<b<c<d>> >();"), None);
    }
}
