//! A program's build options. Only those of the OpenCL specification reach clang, each as one argument.

/// Options that clang takes as they are.
const SWITCHES: [&str; 15] = [
    "-cl-single-precision-constant",
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-std=CL1.0",
    "-cl-std=CL1.1",
    "-cl-std=CL1.2",
    "-w",
    "-Werror",
];
/// Options that ask for what is always so, or that only help a debugger.
const NEEDLESS: [&str; 3] = ["-cl-kernel-arg-info", "-cl-uniform-work-group-size", "-g"];
/// Permissions, which the linker does not use.
const LINKER_HINTS: [&str; 6] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// Clang's arguments for a line of compiler options.
pub(super) fn compiler_flags(options: &str) -> Result<Vec<String>, String> {
    let mut words = split(options)?.into_iter();
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let mut operand = |joined: &str| match joined {
            "" => words.next().ok_or(format!("the option `{word}` needs a value")),
            _ => Ok(joined.to_owned()),
        };
        match word.split_at_checked(2) {
            Some((flag @ ("-D" | "-U"), joined)) => {
                let definition = operand(joined)?;
                if !definition.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
                    return Err(format!("`{definition}` does not start with the name of a macro"));
                }
                flags.push(format!("{flag}{definition}"));
            }
            Some(("-I", joined)) => {
                // Clang gives a meaning to a leading `-`, `=` or `@`.
                let folder = operand(joined)?;
                flags.push(format!("-I{}{folder}", if folder.starts_with(['/', '.']) { "" } else { "./" }));
            }
            _ if SWITCHES.contains(&&*word) => flags.push(word),
            _ if NEEDLESS.contains(&&*word) => {}
            _ => return Err(unknown(&word)),
        }
    }
    Ok(flags)
}

/// Whether a line of linker options asks for a library.
pub(crate) fn links_library(options: &str) -> Result<bool, String> {
    let words = split(options)?;
    let library = words.iter().any(|word| word == "-create-library");
    let known = |word: &str| match word {
        "-create-library" | "-enable-link-options" => library,
        _ => LINKER_HINTS.contains(&word),
    };
    words.iter().find(|word| !known(word)).map_or(Ok(library), |word| Err(unknown(word)))
}

fn unknown(option: &str) -> String {
    format!("`{option}` is not an option of OpenCL 1.2")
}

/// Splits at spaces outside double quotes. `\"` is a quote itself.
fn split(options: &str) -> Result<Vec<String>, String> {
    let (mut words, mut quoted) = (vec![String::new()], false);
    let mut characters = options.chars().peekable();
    while let Some(character) = characters.next() {
        let word = words.last_mut().expect("there is always one");
        match character {
            '\\' if characters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => quoted = !quoted,
            _ if character.is_whitespace() && !quoted => words.push(String::new()),
            _ => word.push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    if quoted { Err("a quote in the options is not closed".into()) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_may_be_joined_apart_or_quoted() {
        let flags =
            compiler_flags(" -DA=1 -D B -D \"C=x + y\" -DS=\\\"s\\\"\n-I \"my dir\" -I/usr -w -g").unwrap();
        assert_eq!(flags, ["-DA=1", "-DB", "-DC=x + y", "-DS=\"s\"", "-I./my dir", "-I/usr", "-w"]);
    }

    #[test]
    fn nothing_else_reaches_the_compiler() {
        for options in
            ["-Xclang -load", "-o x", "@file", "-D@file", "-D -o", "-fplugin=x", "a.cl", "-I", "\"", "é"]
        {
            assert!(compiler_flags(options).is_err(), "{options}");
        }
        assert_eq!(compiler_flags("-I @file -I-").unwrap(), ["-I./@file", "-I./-"]);
    }

    #[test]
    fn link_options_need_a_library_to_enable() {
        assert_eq!(links_library("-cl-fast-relaxed-math"), Ok(false));
        assert_eq!(links_library("-enable-link-options -create-library"), Ok(true));
        assert!(links_library("-enable-link-options").is_err());
    }
}
