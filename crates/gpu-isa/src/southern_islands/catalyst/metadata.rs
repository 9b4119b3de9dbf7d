//! A kernel's metadata: lines such as `;pointer:input:float:1:1:16:uav:11:4:RO:0:0`.

use super::super::abi::MAX_ARGUMENT_BYTES;

/// How an argument reaches a kernel of a Catalyst binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CatalystPassing {
    /// A global or constant pointer, through the UAV (unordered access view) of this number.
    View(u32),
    /// A constant pointer, through the constant buffer of this number.
    ConstantBuffer(u32),
    /// A local pointer, with the alignment of what it points to.
    Local(u32),
    /// A scalar, vector or structure of so many bytes.
    Value(u32),
}

/// A parameter of a kernel of a Catalyst binary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CatalystParameter {
    /// Its name in the source.
    pub name: String,
    /// Its type, as the source spells it.
    pub type_name: String,
    /// How it is passed.
    pub passing: CatalystPassing,
    /// Its place in the constant buffer of arguments.
    pub(super) offset: u32,
    /// Whether it is a `char` or a `short`, which the kernel reads as an `int`.
    pub(super) extends_sign: bool,
}

#[derive(Default)]
pub(super) struct Metadata {
    pub(super) device: String,
    pub(super) parameters: Vec<CatalystParameter>,
    pub(super) group_size: Option<[u32; 3]>,
    /// The local memory that the kernel declares.
    pub(super) local_bytes: u32,
    /// The UAV of private memory.
    pub(super) private_view: Option<u32>,
    /// Something that it uses, and that is not simulated.
    pub(super) obstacle: Option<&'static str>,
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok()
}

fn element_bytes(kind: &str) -> Option<u32> {
    match kind {
        // A structure's count is its size.
        "i1" | "i8" | "u8" | "struct" | "union" => Some(1),
        "i16" | "u16" | "half" => Some(2),
        "i32" | "u32" | "float" => Some(4),
        "i64" | "u64" | "double" => Some(8),
        _ => None,
    }
}

impl Metadata {
    pub(super) fn read(text: &str) -> Result<Metadata, String> {
        let mut metadata = Metadata::default();
        for line in text.lines().filter_map(|line| line.strip_prefix(';')) {
            let fields: Vec<&str> = line.split(':').collect();
            let refusal = || format!("has metadata that cannot be understood: `{}`", line.escape_debug());
            metadata.take(&fields).ok_or_else(refusal)?;
        }
        Ok(metadata)
    }

    fn take(&mut self, fields: &[&str]) -> Option<()> {
        match *fields {
            ["device", name] => self.device = name.into(),
            ["cws", x, y, z] => self.group_size = Some([number(x)?, number(y)?, number(z)?]),
            ["memory", "hwlocal", bytes] => self.local_bytes = number(bytes)?,
            ["privateid", view] => self.private_view = number(view),
            ["pointer", name, _, _, _, offset, space, id, alignment, ..] => {
                let passing = match space {
                    "uav" | "c" => CatalystPassing::View(number(id)?),
                    "hc" => CatalystPassing::ConstantBuffer(number(id)?),
                    "hl" => CatalystPassing::Local(number(alignment)?),
                    _ => return None,
                };
                self.add(name, passing, offset, false)?;
            }
            ["value", name, kind, count, _, offset, ..] => {
                let count = number(count)?;
                let padded = if count == 3 && !matches!(kind, "struct" | "union") { 4 } else { count };
                let bytes =
                    element_bytes(kind)?.checked_mul(padded).filter(|&bytes| bytes <= MAX_ARGUMENT_BYTES)?;
                self.add(
                    name,
                    CatalystPassing::Value(bytes),
                    offset,
                    count == 1 && matches!(kind, "i8" | "i16"),
                )?;
            }
            ["reflection", index, type_name] => {
                if let Some(parameter) = self.parameters.get_mut(number(index)? as usize) {
                    parameter.type_name = type_name.into();
                }
            }
            ["image" | "sampler", ..] => self.obstacle = Some("images"),
            ["printf_fmt", ..] => self.obstacle = Some("printf"),
            ["counter", ..] => self.obstacle = Some("atomic counters"),
            ["memory", "hwregion", bytes] if bytes != "0" => self.obstacle = Some("the global data share"),
            ["pointer" | "value", ..] => return None,
            _ => {}
        }
        Some(())
    }

    fn add(&mut self, name: &str, passing: CatalystPassing, offset: &str, extends_sign: bool) -> Option<()> {
        let offset = number(offset).filter(|&offset| offset <= MAX_ARGUMENT_BYTES)?;
        let (name, type_name) = (name.into(), String::new());
        self.parameters.push(CatalystParameter { name, type_name, passing, offset, extends_sign });
        Some(())
    }
}
