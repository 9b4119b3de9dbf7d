//! The names that users know functions by.

use std::collections::BTreeMap;

use ergscope_linux::demangle;

use super::{FunctionId, Symbols};

/// A function's name, which no other has, and its file's.
pub(crate) struct Name {
    pub(crate) function: String,
    pub(crate) module: String,
}

impl Symbols {
    /// By function. Where names clash, that in a program keeps it, if one stands against libraries alone.
    pub(crate) fn names(&self) -> Vec<Name> {
        let reserved = FunctionId::RESERVED.map(|name| Name { function: name.into(), module: String::new() });
        let named = self.functions.iter().map(|&(module, piece)| {
            let (module, piece) = (self.modules[module].name(), &self.modules[module].bounds.pieces[piece]);
            let function =
                piece.symbol.as_deref().map_or_else(|| format!("{module}+{:#x}", piece.start), demangle);
            Name { function, module: module.into() }
        });
        let mut names: Vec<Name> = reserved.into_iter().chain(named).collect();
        for clash in clashes(&names) {
            let in_programs: Vec<_> =
                clash.iter().filter(|&&index| !names[index].module.contains(".so")).collect();
            for index in clash.iter().filter(|&index| in_programs != [index]) {
                let Name { function, module } = &mut names[*index];
                *function = format!("{function} ({module})");
            }
        }
        for clash in clashes(&names) {
            (1..)
                .zip(clash)
                .skip(1)
                .for_each(|(number, index)| names[index].function += &format!(" #{number}"));
        }
        names
    }
}

/// The groups of functions that have the same name.
fn clashes(names: &[Name]) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<&str, Vec<usize>>::new();
    names.iter().enumerate().for_each(|(index, name)| groups.entry(&name.function).or_default().push(index));
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// Whether a user who says `wanted` means this symbol: as it is, or demangled, with or without its scope,
/// parameters and template arguments. A clone such as `f.constprop.0` is `f` too.
pub(super) fn answers_to(symbol: &str, wanted: &str) -> bool {
    let stem = symbol.split_once('.').map_or(symbol, |(stem, _)| stem);
    if symbol == wanted || symbol.contains(".cold") || symbol.contains(".part") {
        return symbol == wanted;
    }
    // Demangling is slow, and most symbols lack the name's last word.
    let words = wanted.split(['(', '<']).next().unwrap_or_default().rsplit([':', ' ', '~']).next();
    if !words.is_some_and(|word| symbol.contains(word) || word.starts_with("operator")) {
        return false;
    }
    let full = demangle(if symbol.starts_with("_ZN") && symbol.ends_with('E') { symbol } else { stem });
    let forms = [&full, full.split('(').next().unwrap_or_default(), &bare(&full)];
    stem == wanted
        || forms.iter().any(|form| {
            form.strip_suffix(wanted).is_some_and(|scope| scope.is_empty() || scope.ends_with([':', ' ']))
        })
}

/// A demangled name without anything that stands in brackets.
fn bare(name: &str) -> String {
    let mut depth = 0;
    let outside = name.chars().filter(|&c| {
        depth += i32::from(matches!(c, '(' | '<' | '['));
        let kept = depth == 0;
        depth -= i32::from(matches!(c, ')' | '>' | ']'));
        kept
    });
    outside.collect::<String>().trim_end_matches(" const").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_answers_to_its_name_however_it_is_spelled() {
        for wanted in ["_ZN4grid5solveEi", "grid::solve(int)", "grid::solve", "solve"] {
            assert!(answers_to("_ZN4grid5solveEi", wanted), "{wanted}");
        }
        assert!(answers_to("solve.constprop.0", "solve") && answers_to("_Z3sumIdET_S0_", "sum"));
        assert!(answers_to("_ZN4demo5solve17h0123456789abcdefE", "demo::solve"));
        assert!(
            !answers_to("resolve", "solve")
                && !answers_to("solve.cold", "solve")
                && !answers_to("_Z7resolvev", "solve")
        );
    }
}
