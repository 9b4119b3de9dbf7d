//! The functions that NVIDIA's driver gives to kernels: `vprintf`, `__assertfail`, `malloc` and `free`.

use super::Step;
use crate::access::{AccessKind, Space};
use crate::fault::{Cause, Trap};
use crate::lanes::lanes_in;
use crate::printed::Printed;
use crate::ptx::entry::Service;
use crate::ptx::op::{Call, StateSpace};
use crate::transfer::number_in;

const MAX_STRING_BYTES: u64 = 1 << 16;
/// As in CUDA.
const MAX_PRINTED_VALUES: usize = 32;

/// The size of each value that a format takes, and whether it is a string's address.
fn conversions(format: &[u8]) -> Vec<(usize, bool)> {
    let (mut found, mut rest) = (Vec::new(), format.iter());
    while rest.any(|&byte| byte == b'%') {
        let mut size = 4;
        for byte in rest.by_ref() {
            match byte {
                b'*' => found.push((4, false)),
                b'l' | b'z' | b'j' | b't' => size = 8,
                b'0'..=b'9' | b'.' | b'-' | b'+' | b' ' | b'#' | b'h' | b'L' => {}
                b'%' => break,
                _ => {
                    found.push((if b"aAeEfFgGsp".contains(byte) { 8 } else { size }, *byte == b's'));
                    break;
                }
            }
        }
    }
    found.truncate(MAX_PRINTED_VALUES);
    found
}

impl Step<'_, '_> {
    pub(super) fn serve(&mut self, service: Service, call: &Call) -> Result<(), Trap> {
        let frame = self.state.paths.current.frame;
        for lane in lanes_in(self.lanes.into()) {
            let stack = self.state.stack.of(lane);
            let arguments: [u64; 4] = std::array::from_fn(|index| {
                let Some(span) = call.arguments.get(index) else { return 0 };
                number_in(&stack[(frame + span.offset) as usize..][..span.size.min(8) as usize]) as u64
            });
            let result = match service {
                Service::Print => self.print(lane, arguments[0], arguments[1])?,
                Service::Allocate => self.around.memory.allocate(arguments[0]).unwrap_or(0),
                Service::Free => self.around.memory.free(arguments[0]).into(),
                Service::AssertFail => {
                    let [test, file, function] = [0, 1, 3].map(|index| {
                        String::from_utf8_lossy(&self.string(lane, arguments[index])).into_owned()
                    });
                    self.state.complaint =
                        Some(format!("{file}:{}: {function}: assert({test})", arguments[2]));
                    return Err(Trap { lane, cause: Cause::Assertion });
                }
            };
            if let Some(span) = call.returns.first() {
                let size = span.size.min(8) as usize;
                self.state.stack.of(lane)[(frame + span.offset) as usize..][..size]
                    .copy_from_slice(&result.to_le_bytes()[..size]);
            }
        }
        Ok(())
    }

    fn string(&mut self, lane: usize, address: u64) -> Vec<u8> {
        let byte = |index| {
            Some(self.bytes(StateSpace::Generic, lane, address.checked_add(index)?, 1)?[0])
                .filter(|&byte| byte != 0)
        };
        (0..MAX_STRING_BYTES).map_while(byte).collect()
    }

    /// Notes a call of `printf`, and returns the count of its values.
    fn print(&mut self, lane: usize, format: u64, values: u64) -> Result<u64, Trap> {
        let text = self.string(lane, format);
        let conversions = conversions(&text);
        let mut printed =
            Printed { values: vec![format.to_le_bytes().into()], strings: vec![(format, text)] };
        let mut offset = 0usize;
        for &(size, is_string) in &conversions {
            offset = offset.next_multiple_of(size);
            let address = values.wrapping_add(offset as u64);
            let cause = Cause::Outside { space: Space::Scratch, kind: AccessKind::Load, address };
            let value =
                self.bytes(StateSpace::Generic, lane, address, size).ok_or(Trap { lane, cause })?.to_vec();
            if is_string {
                let address = number_in(&value) as u64;
                printed.strings.push((address, self.string(lane, address)));
            }
            printed.values.push(value);
            offset += size;
        }
        self.around.memory.printed.push(printed);
        Ok(conversions.len() as u64)
    }
}
