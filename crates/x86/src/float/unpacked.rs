//! Takes the place of `packed` on hosts other than x86-64, which compute vectors lane by lane.
#![allow(clippy::extra_unused_type_parameters)]

use super::{Environment, Float, Operation};

pub(crate) use super::native::attempt as scalar;

type Bytes = [u8; 16];

pub(crate) fn arithmetic<F: Float>(_: Operation, _: [&Bytes; 3], _: &Environment) -> Option<Bytes> {
    None
}

pub(crate) fn fused<F: Float>(_: Operation, _: [&Bytes; 3], _: bool, _: &Environment) -> Option<Bytes> {
    None
}

pub(crate) fn comparison<F: Float>(_: &Bytes, _: &Bytes, _: u8) -> Option<Bytes> {
    None
}

pub(crate) fn extreme<F: Float>(_: &Bytes, _: &Bytes, _: bool) -> Option<Bytes> {
    None
}
