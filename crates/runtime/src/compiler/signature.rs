//! Kernels' parameters, read from LLVM's text. The machine code does not describe them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How deep structures may nest.
const DEEPEST: u32 = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Parameter>,
    /// Its `reqd_work_group_size`.
    pub(crate) group_size: Option<[u32; 3]>,
    pub(crate) attributes: String,
    /// What a prebuilt kernel uses that is not simulated.
    #[serde(skip)]
    pub(crate) obstacle: Option<String>,
}

impl Signature {
    /// Why the kernel cannot run, if so.
    pub(crate) fn refusal(&self) -> Option<String> {
        let obstacle = self.obstacle.as_ref()?;
        Some(format!("the prebuilt kernel `{}` cannot run: it uses {obstacle}", self.name.escape_debug()))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) type_name: String,
    /// Such as `const volatile`.
    pub(crate) qualifiers: String,
    pub(crate) kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ParameterKind {
    Global,
    Constant,
    Local,
    Value(Layout),
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) size: u32,
    pub(crate) alignment: u32,
}

/// The named types and the metadata of a module.
struct Definitions<'a> {
    bodies: BTreeMap<&'a str, &'a str>,
    pointer_bytes: u32,
}

/// Every kernel of a module, or the name of one that cannot be understood.
pub(super) fn read(text: &str, pointer_bytes: u32) -> Result<Vec<Signature>, String> {
    let named = text.lines().filter(|line| line.starts_with(['%', '!']));
    let definitions =
        Definitions { bodies: named.filter_map(|line| line.split_once(" = ")).collect(), pointer_bytes };
    let kernels =
        text.lines().filter(|line| line.starts_with("define ") && line.contains(" !kernel_arg_addr_space "));
    let signature = |line: &str| {
        let (name, rest) =
            line.split_once('@').and_then(|(_, rest)| rest.split_once('(')).unwrap_or_default();
        let name = unquote(name);
        definitions.signature(&name, rest).ok_or(name)
    };
    kernels.map(signature).collect()
}

impl<'a> Definitions<'a> {
    /// `line` starts after the parenthesis that opens the parameters.
    fn signature(&self, name: &str, line: &'a str) -> Option<Signature> {
        let types = items(line);
        let lists = ["addr_space", "name", "type", "type_qual", "base_type"];
        let [spaces, names, type_names, qualifiers, base_types] =
            lists.map(|list| self.attached(line, &format!("kernel_arg_{list}")).unwrap_or_default());
        let parameter = |index: usize| {
            let kind = match *spaces.get(index)? {
                "i32 1" => ParameterKind::Global,
                "i32 2" => ParameterKind::Constant,
                "i32 3" => ParameterKind::Local,
                _ if *base_types.get(index)? == "!\"sampler_t\"" => ParameterKind::Sampler,
                _ => ParameterKind::Value(self.passed_layout(types[index])?),
            };
            let text = |list: &[&str]| list.get(index).map(|item| unquote(&item[1..]));
            Some(Parameter {
                name: text(&names)?,
                type_name: text(&type_names)?,
                qualifiers: text(&qualifiers)?,
                kind,
            })
        };
        let parameters = (0..types.len()).map(parameter).collect::<Option<Vec<_>>>()?;
        let attributes =
            ["reqd_work_group_size", "work_group_size_hint"].into_iter().filter_map(|attribute| {
                self.sizes(line, attribute).map(|[x, y, z]| format!("{attribute}({x},{y},{z})"))
            });
        (parameters.len() == spaces.len()).then(|| Signature {
            name: name.into(),
            parameters,
            group_size: self.sizes(line, "reqd_work_group_size"),
            attributes: attributes.chain(self.vector_hint(line)).collect::<Vec<_>>().join(" "),
            obstacle: None,
        })
    }

    /// The items of the metadata that `line` refers to as `!label !7`.
    fn attached(&self, line: &str, label: &str) -> Option<Vec<&'a str>> {
        let node = line.split_once(&format!(" !{label} "))?.1.split(' ').next()?;
        Some(items(self.bodies.get(node)?.split_once('{')?.1))
    }

    fn sizes(&self, line: &str, label: &str) -> Option<[u32; 3]> {
        let sizes =
            self.attached(line, label)?.into_iter().map(|item| item.strip_prefix("i32 ")?.parse().ok());
        sizes.collect::<Option<Vec<u32>>>()?.try_into().ok()
    }

    fn vector_hint(&self, line: &str) -> Option<String> {
        let [value, signed] = self.attached(line, "vec_type_hint")?[..] else { return None };
        let (lanes, element) =
            value.strip_prefix('<').and_then(|rest| rest.split_once(" x ")).unwrap_or(("", value));
        let element = element.split([' ', '>']).next()?;
        let integers = [("i8", "char"), ("i16", "short"), ("i32", "int"), ("i64", "long")];
        let integer = integers.iter().find(|(name, _)| *name == element).map(|&(_, name)| name);
        let prefix = if integer.is_some() && signed == "i32 0" { "u" } else { "" };
        Some(format!("vec_type_hint({prefix}{}{lanes})", integer.unwrap_or(element)))
    }

    /// Some targets pass a structure as a pointer to a copy: `ptr byval(%struct.S) align 8`.
    fn passed_layout(&self, parameter: &str) -> Option<Layout> {
        let Some((_, rest)) = parameter.split_once(" byval(").or(parameter.split_once(" byref(")) else {
            return self.layout(parameter, 0);
        };
        let alignment = rest.split_once(" align ")?.1.split(' ').next()?.parse().ok()?;
        Some(Layout { alignment, ..self.layout(items(rest).first()?, 0)? })
    }

    /// The layout of the type that `text` starts with.
    fn layout(&self, text: &str, depth: u32) -> Option<Layout> {
        let natural = |size: u32| Some(Layout { size, alignment: size });
        let word = text.split(' ').next()?;
        if depth > DEEPEST {
            None
        } else if let Some(fields) = text.strip_prefix("<{") {
            self.structure(fields, true, depth)
        } else if let Some(fields) = text.strip_prefix('{') {
            self.structure(fields, false, depth)
        } else if let Some(inside) = text.strip_prefix(['<', '[']) {
            let (count, element) = items(inside).first()?.split_once(" x ")?;
            let element = self.layout(element, depth + 1)?;
            let size = element.size.checked_mul(count.parse().ok()?)?;
            if text.starts_with('[') {
                Some(Layout { size, ..element })
            } else {
                natural(size.checked_next_power_of_two()?)
            }
        } else if word == "ptr" || text.ends_with('*') {
            // AMD's local and private pointers are offsets.
            natural(if text.contains("addrspace(3)") || text.contains("addrspace(5)") {
                4
            } else {
                self.pointer_bytes
            })
        } else {
            match word {
                "i1" | "i8" => natural(1),
                "i16" | "half" => natural(2),
                "i32" | "float" => natural(4),
                "i64" | "double" => natural(8),
                _ => self.layout(self.bodies.get(word)?.strip_prefix("type ")?, depth + 1),
            }
        }
    }

    fn structure(&self, fields: &str, packed: bool, depth: u32) -> Option<Layout> {
        let (mut size, mut alignment) = (0u32, 1);
        for field in items(fields) {
            let field = self.layout(field, depth + 1)?;
            let step = if packed { 1 } else { field.alignment };
            size = size.checked_next_multiple_of(step)?.checked_add(field.size)?;
            alignment = alignment.max(step);
        }
        Some(Layout { size: size.checked_next_multiple_of(alignment)?, alignment })
    }
}

/// The comma-separated items up to the bracket that closes the list.
fn items(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut quoted) = (Vec::new(), 0, 0, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth > 0 => depth -= 1,
            b',' | b')' | b']' | b'}' | b'>' if depth == 0 => {
                items.extend(Some(text[start..index].trim()).filter(|item| !item.is_empty()));
                start = index + 1;
                if byte != b',' {
                    break;
                }
            }
            _ => {}
        }
    }
    items
}

/// LLVM quotes unusual names, and writes their bytes as `\C3`.
fn unquote(text: &str) -> String {
    let mut parts = text.trim_matches('"').split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (code, rest) = part.split_at_checked(2).unwrap_or(("", part));
        bytes.extend(u8::from_str_radix(code, 16).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into()
}
