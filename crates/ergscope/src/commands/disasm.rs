//! `ergscope disasm`: lists a program's machine code.

use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use ergscope_gpu_isa::{Isa, is_catalyst};
use ergscope_report::printable;
use ergscope_x86::{Syntax, disassemble};

use crate::elf::{Code, Elf};

const MAX_FILE_GIB: u64 = 4;
/// Where an ELF file names its processor.
const ELF_MACHINE: Range<usize> = 18..20;
/// Where it gives the size of its addresses, which tells AMD's two families apart.
const ELF_CLASS: usize = 4;
/// Room for eight bytes of encoding. A longer instruction pushes its text to the right.
const ENCODING_WIDTH: usize = 24;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An x86 ELF program, library or object file, an object file for Southern Islands or Evergreen, or a kernel binary of AMD's Catalyst driver
    file: PathBuf,
    /// List only this function, named as in the symbol table
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// Write Intel's syntax instead of AT&T's
    #[arg(long)]
    intel: bool,
}

impl Args {
    /// Lists the whole file.
    pub(super) fn of(file: &Path) -> Args {
        Args { file: file.into(), function: None, intel: false }
    }
}

/// A stretch of a section, under a symbol's name if it has one.
struct Piece<'a> {
    code: &'a Code<'a>,
    label: Option<&'a str>,
    offsets: Range<usize>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let name = args.file.display();
    let bytes = read(&args.file).context(name.to_string())?;
    if bytes.starts_with(&object::elf::ELFMAG)
        && bytes.get(ELF_MACHINE) == Some(&object::elf::EM_AMDGPU.to_le_bytes())
    {
        let is_32_bit = bytes[ELF_CLASS] == object::elf::ELFCLASS32;
        list_gpu(&args, &bytes, if is_32_bit { Isa::Evergreen } else { Isa::SouthernIslands })
            .context(name.to_string())?;
        return Ok(ExitCode::SUCCESS);
    }
    if is_catalyst(&bytes) {
        list_gpu(&args, &bytes, Isa::SouthernIslands).context(name.to_string())?;
        return Ok(ExitCode::SUCCESS);
    }
    let elf = Elf::parse(&bytes).context(name.to_string())?;
    let pieces: Vec<Piece> = match &args.function {
        Some(function) => elf.code.iter().flat_map(|code| functions_named(function, &elf, code)).collect(),
        None => elf.code.iter().flat_map(|code| whole_section(&elf, code)).collect(),
    };
    match args.function {
        Some(function) if pieces.is_empty() => {
            bail!("{name}: no function is named {function}; is the file stripped?")
        }
        None if pieces.is_empty() => bail!("{name}: the file holds no code"),
        _ => {}
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for piece in pieces {
        list(&mut out, &elf, &piece, if args.intel { Syntax::Intel } else { Syntax::Att })?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn list_gpu(args: &Args, object: &[u8], isa: Isa) -> anyhow::Result<()> {
    if args.intel {
        bail!("--intel is for x86 code, and this is a GPU's");
    }
    let (listing, mut text, mut label) = (isa.disassemble(object)?, String::new(), None);
    for line in listing.lines() {
        label = line.strip_suffix(':').or(label);
        if args.function.is_none() || args.function.as_deref() == label {
            text += &(line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n");
        }
    }
    match &args.function {
        Some(function) if text.is_empty() => bail!("no function is named {function}"),
        _ => Ok(io::stdout().write_all(text.as_bytes())?),
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        bail!("this is not a regular file");
    }
    let (mut file, mut bytes) = (ergscope_pack::open(path)?, Vec::new());
    if file.size() > Some(MAX_FILE_GIB << 30) {
        bail!("the file is over the limit of {MAX_FILE_GIB} GiB");
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decoding starts afresh at each symbol, so that padding cannot put it out of step.
fn whole_section<'a>(elf: &'a Elf, code: &'a Code) -> Vec<Piece<'a>> {
    let mut starts: Vec<_> =
        elf.symbols_in(code).iter().map(|(offset, it)| (*offset, Some(it.name.as_str()))).collect();
    starts.dedup_by_key(|start| start.0);
    if starts.first().is_none_or(|first| first.0 > 0) {
        starts.insert(0, (0, None));
    }
    let ends = starts.iter().skip(1).map(|next| next.0).chain([code.bytes.len()]);
    starts.iter().zip(ends).map(|(&(start, label), end)| Piece { code, label, offsets: start..end }).collect()
}

fn functions_named<'a>(name: &'a str, elf: &'a Elf, code: &'a Code) -> Vec<Piece<'a>> {
    let symbols = elf.symbols_in(code);
    let mut pieces = Vec::new();
    for &(start, symbol) in symbols.iter().filter(|(_, symbol)| symbol.name == name) {
        let end = match symbol.size {
            0 => symbols.iter().map(|next| next.0).find(|&next| next > start).unwrap_or(usize::MAX),
            size => start.saturating_add(size as usize),
        };
        pieces.push(Piece { code, label: Some(name), offsets: start..end.min(code.bytes.len()) });
    }
    pieces.dedup_by_key(|piece| piece.offsets.start);
    pieces
}

fn list(out: &mut impl Write, elf: &Elf, piece: &Piece, syntax: Syntax) -> io::Result<()> {
    let Piece { code, label, offsets } = piece;
    if offsets.start == 0 {
        writeln!(out, "# {}", printable(code.name))?;
    }
    if let Some(label) = label {
        writeln!(out, "{}:", printable(label))?;
    }
    let address = code.address + offsets.start as u64;
    for line in disassemble(&code.bytes[offsets.clone()], address, elf.bitness, syntax) {
        let encoding: String = line.bytes.iter().map(|byte| format!("{byte:02x} ")).collect();
        let target = line.target.and_then(|target| elf.describe(code, target));
        let note = target.map_or(String::new(), |target| format!("  <{}>", printable(&target)));
        writeln!(out, "{:8x}:  {encoding:ENCODING_WIDTH$} {}{note}", line.address, line.text)?;
    }
    writeln!(out)
}
