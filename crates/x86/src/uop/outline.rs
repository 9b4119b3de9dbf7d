//! Micro-ops for instructions of which only the registers and the number of accesses are known, as in a trace.

use super::{Class, MicroOp, Reg, RegisterTraffic, Traits};

/// An instruction without an opcode. Whatever it computes takes one integer ALU.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    /// The distance in bytes from the start of its block.
    pub offset: u16,
    /// What it reads, padded with [`Reg::NONE`].
    pub sources: [Reg; 3],
    /// What it writes, padded with [`Reg::SINK`].
    pub results: [Reg; 3],
    /// How often it reads memory.
    pub loads: u8,
    /// How often it writes memory.
    pub stores: u8,
}

impl Outline {
    /// Appends its micro-ops, loads before stores. Any source may be part of an address, so a load waits for all.
    pub(super) fn crack(&self, is_branch: bool, uops: &mut Vec<MicroOp>) {
        const TEMPORARY: [Reg; 3] = [Reg::TEMPORARY, Reg::SINK, Reg::SINK];
        const NOTHING: [Reg; 3] = [Reg::SINK; 3];
        let first = uops.len();
        let mut push = |class, sources: &[Reg], results, shares_slot: bool| {
            let uop = self.micro_op(class, sources, results);
            uops.push(if shares_slot && uops.len() > first { uop.fused() } else { uop });
        };
        let mut sources = self.sources;
        // A load has room for two.
        if self.loads > 0 && sources[2] != Reg::NONE {
            push(Class::Alu, &sources, TEMPORARY, false);
            sources = [Reg::TEMPORARY, Reg::NONE, Reg::NONE];
        }
        let is_plain_load = self.loads > 0 && self.stores == 0 && !is_branch;
        for load in 1..=self.loads {
            let results = if is_plain_load { self.results } else { TEMPORARY };
            push(Class::Load, &sources, if load == self.loads { results } else { NOTHING }, load == 1);
        }
        let operands = if self.loads > 0 { &[Reg::TEMPORARY][..] } else { &sources };
        for _ in 0..self.stores {
            push(Class::StoreAddress, &self.sources[..2], NOTHING, true);
            push(Class::StoreData, operands, NOTHING, true);
        }
        match self.results {
            _ if is_branch => push(Class::Branch, operands, self.results, true),
            _ if is_plain_load => {}
            NOTHING if self.stores > 0 => {}
            NOTHING => push(Class::Nop, &[], NOTHING, true),
            results => push(Class::Alu, operands, results, true),
        }
        uops.last_mut().expect("every instruction has a micro-op").retires = 1;
    }

    fn micro_op(&self, class: Class, sources: &[Reg], results: [Reg; 3]) -> MicroOp {
        let mut uop = MicroOp { results, offset: self.offset, ..MicroOp::new(class, sources) };
        let result = results.map(Reg::as_int).into_iter().find(|result| result.is_int());
        uop.traits.set(Traits::WRITES_INT, result.is_some());
        uop.traffic = RegisterTraffic::of(uop.sources.map(Reg::as_int), result.unwrap_or(Reg::SINK));
        uop
    }
}
