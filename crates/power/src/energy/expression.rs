//! Sums of statistics, as a machine file writes them.

const MAX_TERMS: usize = 256;

/// Statistics, each with its weight.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Expression(pub(crate) Vec<(String, f64)>);

impl Expression {
    /// Reads `a + 2 * b.{x,y} - c`, with `unit` for each `@`. A name may hold a `-`, so a minus needs spaces.
    pub(crate) fn parse(text: &str, unit: &str) -> Result<Expression, String> {
        let mut terms = Vec::new();
        for sum in text.split('+') {
            for (index, term) in sum.split(" - ").enumerate() {
                let bad = || format!("{:?} is not a statistic, or a number times one", term.trim());
                let (weight, pattern) = term.split_once('*').unwrap_or(("1", term));
                let weight = weight.trim().parse::<f64>().ok().filter(|weight| (0.0..=1e9).contains(weight));
                let weight = weight.ok_or_else(bad)? * if index == 0 { 1.0 } else { -1.0 };
                for name in expand(pattern.trim()).ok_or_else(bad)? {
                    terms.push((name.replace('@', unit), weight));
                }
            }
        }
        if terms.len() > MAX_TERMS {
            Err(format!("a sum may have {MAX_TERMS} terms"))
        } else {
            Ok(Expression(terms))
        }
    }
}

/// The names of a pattern with at most one list in braces.
fn expand(pattern: &str) -> Option<Vec<String>> {
    let names = match pattern.split_once('{') {
        None => vec![pattern.to_string()],
        Some((before, rest)) => {
            let (list, after) = rest.split_once('}')?;
            list.split(',')
                .take(MAX_TERMS + 1)
                .map(|item| format!("{before}{}{after}", item.trim()))
                .collect()
        }
    };
    let is_name =
        |name: &String| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._-@".contains(c));
    names.iter().all(is_name).then_some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_has_weights_lists_and_units() {
        let Expression(terms) = Expression::parse("a-1+2 * b.@.{x, y} - c", "core3").unwrap();
        let terms: Vec<_> = terms.iter().map(|(name, weight)| (name.as_str(), *weight)).collect();
        assert_eq!(terms, [("a-1", 1.0), ("b.core3.x", 2.0), ("b.core3.y", 2.0), ("c", -1.0)]);
        for bad in ["", "a +", "a b", "a * 2", "nan * a", "a.{x", "a.{x}.{y}"] {
            assert!(Expression::parse(bad, "").is_err(), "{bad}");
        }
    }
}
