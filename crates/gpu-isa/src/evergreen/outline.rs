//! Outlines instructions for a [`Listing`].

use super::instruction::{Body, Bundle, FlowKind, Instruction};
use super::opcodes::Effect;
use crate::activity::{Operation, Unit};
use crate::listing::{Listing, Outline, Reach};

pub(super) fn listing(instructions: &[Instruction]) -> Listing {
    Listing::new(
        instructions.iter().enumerate().map(|(place, instruction)| outline(place, instruction)).collect(),
    )
}

fn outline(place: usize, &Instruction { summary, ref body }: &Instruction) -> Outline {
    match body {
        Body::Flow(flow) if flow.kind == FlowKind::End => Outline::new(summary, Reach::Beyond, Vec::new()),
        Body::Flow(flow) => {
            let reach = if summary.unit == Unit::ScalarMemory { Reach::Beyond } else { Reach::Own };
            Outline::new(summary, reach, vec![place + 1, flow.target])
        }
        Body::Bundle(bundle) => {
            let successors =
                if summary.operation == Operation::Barrier { Vec::new() } else { vec![place + 1] };
            let slots = bundle.slots.iter().map(|slot| slot.opcode.operation).collect();
            Outline { slots, ..Outline::new(summary, reach(bundle), successors) }
        }
        Body::Fetch(_) | Body::Write(_) | Body::Unknown(_) => {
            Outline::new(summary, Reach::Beyond, vec![place + 1])
        }
    }
}

fn reach(Bundle { slots, .. }: &Bundle) -> Reach {
    let has = |test: fn(Effect) -> bool| slots.iter().any(|slot| test(slot.opcode.effect));
    if has(|effect| matches!(effect, Effect::Write(_) | Effect::Update(..))) {
        Reach::WritesLocal
    } else if has(|effect| matches!(effect, Effect::Barrier))
        || slots.iter().any(|slot| slot.only_if.is_some())
    {
        // A replay could not count the lanes of a slot that has a predicate.
        Reach::Beyond
    } else if has(|effect| matches!(effect, Effect::Read(..))) {
        Reach::ReadsLocal
    } else {
        Reach::Own
    }
}
