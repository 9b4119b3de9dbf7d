//! A trace file: its header, and then its thread blocks one at a time.

use std::io::{BufRead, Read};

use super::line::{Record, hexadecimal};

const MAX_LINE_BYTES: u64 = 1 << 16;
const MAX_BLOCK_INSTRUCTIONS: u64 = 1 << 26;
const MAX_SHARED_BYTES: u32 = 1 << 20;
const WARP: u32 = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Header {
    pub(super) name: String,
    pub(super) groups: [u32; 3],
    pub(super) group_size: [u32; 3],
    pub(super) shared_bytes: u32,
    pub(super) registers: u32,
    pub(super) shared_base: u64,
    pub(super) local_base: u64,
    version: u32,
    has_source_lines: bool,
}

impl Header {
    /// Before version 3, each line starts with its block and its warp.
    pub(super) fn leading_fields(&self) -> usize {
        usize::from(self.has_source_lines) + if self.version < 3 { 4 } else { 0 }
    }

    /// Takes a line `-key = value`, unless its value is bad. Keys that do not matter are passed over.
    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        let triple = || {
            let sizes = value.trim_matches(['(', ')']).split(',').map(|size| size.trim().parse().ok());
            sizes.collect::<Option<Vec<u32>>>()?.try_into().ok()
        };
        match key {
            "kernel name" => self.name = value.into(),
            "grid dim" => self.groups = triple()?,
            "block dim" => self.group_size = triple()?,
            "shmem" => self.shared_bytes = value.parse().ok().filter(|&bytes| bytes <= MAX_SHARED_BYTES)?,
            "nregs" => self.registers = value.parse::<u8>().ok()?.into(),
            "shmem base_addr" => self.shared_base = hexadecimal(value)?,
            "local mem base_addr" => self.local_base = hexadecimal(value)?,
            "accelsim tracer version" => self.version = value.split('.').next()?.parse().ok()?,
            "enable lineinfo" => self.has_source_lines = value != "0",
            _ => {}
        }
        Some(())
    }
}

pub(super) struct Stream {
    file: String,
    text: Box<dyn BufRead + Send>,
    pub(super) header: Header,
    /// The next line that is neither blank nor a comment, and its number. At the end it is empty.
    line: String,
    number: u64,
    blocks_left: u128,
    /// The latest block's warps, until they are taken.
    pub(super) warps: Vec<Record>,
    /// Why no more can be read.
    pub(super) error: Option<String>,
}

impl Stream {
    pub(super) fn open(file: &str, text: Box<dyn BufRead + Send>) -> Result<Stream, String> {
        let (file, header) = (file.into(), Header::default());
        let mut stream = Stream {
            file,
            text,
            header,
            line: String::new(),
            number: 0,
            blocks_left: 0,
            warps: Vec::new(),
            error: None,
        };
        stream.read_header().map_err(|why| stream.locate(&why))?;
        stream.blocks_left = stream.header.groups.map(u128::from).iter().product();
        Ok(stream)
    }

    fn locate(&self, why: &str) -> String {
        format!("{}:{}: {}", self.file, self.number, why.replace(char::is_control, "?"))
    }

    fn current(&self) -> &str {
        self.line.trim_start_matches('\u{feff}').trim_ascii()
    }

    fn advance(&mut self) -> Result<(), String> {
        loop {
            self.line.clear();
            self.number += 1;
            let length = self
                .text
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_line(&mut self.line)
                .map_err(|error| error.to_string())?;
            if length as u64 == MAX_LINE_BYTES {
                return Err(format!("a line must be under {MAX_LINE_BYTES} bytes"));
            }
            let line = self.current();
            if length == 0
                || !line.is_empty() && (!line.starts_with('#') || matches!(line, "#BEGIN_TB" | "#END_TB"))
            {
                return Ok(());
            }
        }
    }

    fn read_header(&mut self) -> Result<(), String> {
        self.advance()?;
        while let Some((key, value)) = self.current().strip_prefix('-').and_then(|line| line.split_once('='))
        {
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim().to_owned());
            self.header.set(&key, &value).ok_or_else(|| format!("`{value:.40}` is no good as the {key}"))?;
            self.advance()?;
        }
        if self.header.groups.contains(&0) || self.header.group_size.contains(&0) {
            return Err(
                "the header lacks `-grid dim` or `-block dim`: is this a .traceg file of Accel-Sim's?".into(),
            );
        }
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.current() {
            "" => format!("expected {wanted}, but the trace ends"),
            line => format!("expected {wanted}, not `{line:.60}`"),
        }
    }

    /// Takes a line that starts so.
    fn expect(&mut self, start: &str) -> Result<(), String> {
        if self.current().starts_with(start) {
            self.advance()
        } else {
            Err(self.unexpected(&format!("`{start}`")))
        }
    }

    /// Takes a line `key = number`.
    fn count(&mut self, key: &str, limit: u64) -> Result<u64, String> {
        let value = self.current().split_once('=').filter(|(own, _)| own.trim() == key);
        let count = value.and_then(|(_, value)| value.trim().parse().ok()).filter(|&count| count <= limit);
        let count = count.ok_or_else(|| self.unexpected(&format!("`{key} = N`, with N up to {limit}")))?;
        self.advance().map(|()| count)
    }

    /// Fills `warps`, or sets `error`.
    pub(super) fn next_block(&mut self) {
        if self.error.is_none() {
            self.error = self.read_block().err().map(|why| self.locate(&why));
        }
    }

    fn read_block(&mut self) -> Result<(), String> {
        let warps = self.header.group_size.iter().product::<u32>().div_ceil(WARP);
        self.warps.clear();
        self.warps.resize_with(warps as usize, Record::default);
        self.expect("#BEGIN_TB")?;
        self.expect("thread block")?;
        let mut room = MAX_BLOCK_INSTRUCTIONS;
        while self.current() != "#END_TB" {
            let warp = self.count("warp", (warps - 1).into())? as usize;
            let count = self.count("insts", room)?;
            room -= count;
            for _ in 0..count {
                if matches!(self.current(), "" | "#END_TB") || self.current().starts_with("warp") {
                    return Err(self.unexpected(&format!("{count} instructions of warp {warp}")));
                }
                self.warps[warp].push(&self.line, &self.header)?;
                self.advance()?;
            }
        }
        self.advance()?;
        self.blocks_left = self.blocks_left.saturating_sub(1);
        if self.blocks_left == 0 && !self.current().is_empty() {
            return Err(self.unexpected("the end, for the grid has no more blocks"));
        }
        Ok(())
    }
}
