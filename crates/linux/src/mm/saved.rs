//! What a checkpoint holds beside an address space's pages.

use std::io;

use ergscope_vm::SpaceId;
use ergscope_x86::SavedCode;
use serde::{Deserialize, Serialize};

use super::{AddressSpace, Layout, SpaceIndex, USER_END};
use crate::Kernel;
use crate::checkpoint::{Relocation, Text, check, inconsistent};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedSpace {
    number: SpaceIndex,
    code: SavedCode,
    executable: Text,
    heap: [u64; 2],
    mapping_top: u64,
    stack_start: u64,
    arguments: [u64; 2],
    environment: [u64; 2],
    auxiliary_vector: Vec<u64>,
}

impl SavedSpace {
    pub(crate) fn of(
        number: SpaceIndex,
        AddressSpace { code, users: _, layout }: &AddressSpace,
    ) -> SavedSpace {
        let Layout { executable, heap, mapping_top, stack_start, arguments, environment, auxiliary_vector } =
            layout.clone();
        let [heap, arguments, environment] =
            [heap, arguments, environment].map(|range| [range.start, range.end]);
        let (code, executable) = (SavedCode::of(code), Text::of_path(&executable));
        SavedSpace {
            number,
            code,
            executable,
            heap,
            mapping_top,
            stack_start,
            arguments,
            environment,
            auxiliary_vector,
        }
    }
}

impl Kernel {
    /// The space has no users yet.
    pub(crate) fn restore_space(
        &mut self,
        saved: &SavedSpace,
        moved: &Relocation,
    ) -> io::Result<(SpaceIndex, AddressSpace)> {
        let id = SpaceId(saved.number);
        let ranges = [saved.heap, saved.arguments, saved.environment];
        let in_order = ranges.iter().all(|&[start, end]| start <= end && end <= USER_END);
        check(self.memory.has_space(id) && in_order, "an address space")?;
        let code = saved
            .code
            .restore(&mut self.memory, id, &self.cpuid)
            .ok_or_else(|| inconsistent("a word size"))?;
        let [heap, arguments, environment] = ranges.map(|[start, end]| start..end);
        let layout = Layout {
            executable: moved.existing(saved.executable.path()),
            heap,
            mapping_top: saved.mapping_top,
            stack_start: saved.stack_start,
            arguments,
            environment,
            auxiliary_vector: saved.auxiliary_vector.clone(),
        };
        Ok((saved.number, AddressSpace { code, users: 0, layout }))
    }
}
