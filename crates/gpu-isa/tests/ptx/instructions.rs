use ergscope_gpu_isa::{Argument, Grid, Isa};

use crate::common::{Device, random};
use crate::kernel;

/// Runs `body` in a thread for each input, which it finds in `%d1` to `%d3` and, cut short, in `%r` and `%h`.
/// Returns what it left in the register that its last instruction names first.
fn run(body: &str, inputs: &[[u64; 3]]) -> Vec<u64> {
    let load =
        |n| format!("ld.u64 %d{n}, [%at+{0}]; ld.u32 %r{n}, [%at+{0}]; ld.u16 %h{n}, [%at+{0}];", 8 * n);
    let last = body.rsplit(';').next().unwrap();
    let store = match &last[last.find(" %").unwrap() + 2..][..1] {
        "d" => "st.u64 [%at], %d0",
        "r" => "st.u32 [%at], %r0",
        "h" => "st.u16 [%at], %h0",
        _ => "selp.u32 %r0, 1, 0, %p0; st.u32 [%at], %r0",
    };
    let mut device =
        Device::of(Isa::Ptx, kernel(&format!("{}{body}; {store};", [1, 2, 3].map(load).concat())).as_bytes());
    let data = device.buffer(&Vec::from_iter(inputs.iter().map(|&[a, b, c]| [0, a, b, c])));
    device.run("k", Grid::linear(1, inputs.len() as u32), &[Argument::Buffer(data)]).unwrap();
    device.read::<[u64; 4]>(data, inputs.len()).iter().map(|thread| thread[0]).collect()
}

fn agrees(body: &str, reference: impl Fn(u64, u64, u64) -> u64) {
    let mut next = random(1);
    let mut value = || [next(), next() % 70, (next() % 9).wrapping_neg(), next() >> 31][next() as usize % 4];
    let inputs = Vec::from_iter((0..1000).map(|_| [value(), value(), value()]));
    for (found, [a, b, c]) in run(body, &inputs).into_iter().zip(inputs) {
        assert_eq!(found, reference(a, b, c), "{body} of {a:#x}, {b:#x}, {c:#x}");
    }
}

fn low(value: impl Into<i128>) -> u64 {
    (value.into() as u32).into()
}

#[test]
fn integer_instructions_agree_with_rust() {
    agrees("mul.hi.u64 %d0, %d1, %d2", |a, b, _| ((u128::from(a) * u128::from(b)) >> 64) as u64);
    agrees("mul.hi.s64 %d0, %d1, %d2", |a, b, _| {
        ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64
    });
    agrees("mad.wide.s16 %r0, %h1, %h2, %r3", |a, b, c| {
        low(i64::from(a as i16) * i64::from(b as i16) + low(c) as i64)
    });
    agrees("mul24.lo.s32 %r0, %r1, %r2", |a, b, _| {
        low(((a as i32) << 8 >> 8).wrapping_mul((b as i32) << 8 >> 8))
    });
    agrees("add.sat.s32 %r0, %r1, %r2", |a, b, _| low((a as i32).saturating_add(b as i32)));
    agrees("rem.s32 %r0, %r1, %r2", |a, b, _| {
        low(if b as i32 == 0 { a as i32 } else { (a as i32).wrapping_rem(b as i32) })
    });
    agrees("min.u16 %h0, %h1, %h2", |a, b, _| (a as u16).min(b as u16).into());
    agrees("shr.s16 %h0, %h1, %r2", |a, b, _| ((a as i16).unbounded_shr(b as u32) as u16).into());
    agrees("shf.l.wrap.b32 %r0, %r1, %r1, %r2", |a, b, _| low((a as u32).rotate_left(b as u32)));
    agrees("clz.b32 %r0, %r1", |a, _, _| low((a as u32).leading_zeros()));
    agrees("popc.b64 %r0, %d1", |a, _, _| low(a.count_ones()));
    agrees("bfind.u64 %r0, %d1", |a, _, _| low(a.checked_ilog2().unwrap_or(u32::MAX)));
    agrees("bfe.s32 %r0, %r1, 4, 9", |a, _, _| low((a as i32) << 19 >> 23));
    agrees("bfi.b64 %d0, %d1, %d2, 60, 8", |a, b, _| a << 60 | b << 4 >> 4);
    agrees("prmt.b32 %r0, %r1, %r2, 0x4567", |_, b, _| low((b as u32).swap_bytes()));
    agrees("lop3.b32 %r0, %r1, %r2, %r3, 0xCA", |a, b, c| low(a & b | !a & c));
    agrees("sub.cc.u64 %d0, %d1, %d2; subc.u64 %d0, %d3, 0", |a, b, c| c.wrapping_sub((a < b).into()));
    agrees("add.cc.u32 %r0, %r1, %r2; addc.u32 %r0, 0, 0", |a, b, _| (low(a) + low(b)) >> 32);
    agrees("mov.b64 {%h0, %h1, _, %h3}, %d1; mov.b32 %r0, {%h3, %h1}", |a, _, _| a & 0xffff_0000 | a >> 48);
    agrees("cvt.s32.s8 %r0, %r1", |a, _, _| low(a as i8));
    agrees("cvt.sat.u8.s32 %h0, %r1", |a, _, _| (a as i32).clamp(0, 255) as u64);
    agrees("setp.lo.u32 %p1, %r3, 9; setp.lt.and.s16 %p0|%p2, %h1, %h2, !%p1", |a, b, c| {
        ((a as i16) < b as i16 && c as u32 >= 9).into()
    });
}

#[test]
fn conversions_agree_with_rust() {
    agrees("cvt.rn.f32.u64 %r0, %d1", |a, _, _| low((a as f32).to_bits()));
    agrees("cvt.rn.f64.s64 %d0, %d1", |a, _, _| (a as i64 as f64).to_bits());
    agrees("cvt.rzi.s32.f32 %r0, %r1", |a, _, _| low(f32::from_bits(a as u32) as i32));
    agrees("cvt.rpi.u64.f64 %d0, %d1", |a, _, _| f64::from_bits(a).ceil() as u64);
    agrees("setp.geu.f64 %p0, %d1, %d2", |a, b, _| (!f64::from_bits(a).lt(&f64::from_bits(b))).into());
}

#[test]
fn reals_round_as_they_are_told() {
    for (body, expected) in [
        ("add.rp.f32 %r0, 1.0, 1e-30", 0x3f80_0001),
        ("add.rz.f32 %r0, 1.0, -1e-30", 0x3f7f_ffff),
        ("sub.rm.f32 %r0, 1.0, 1.0", 0x8000_0000),
        ("mul.rz.f32 %r0, 1e30, 1e30", 0x7f7f_ffff),
        ("div.rm.f32 %r0, 1.0, 3.0", 0x3eaa_aaaa),
        ("fma.rp.f64 %d0, 1.0, 1.0, 1e-300", 0x3ff0_0000_0000_0001),
        ("sqrt.rz.f64 %d0, 2.0", 0x3ff6_a09e_667f_3bcc),
        ("sqrt.rp.f64 %d0, 4.0", 2f64.to_bits()),
        ("add.ftz.f32 %r0, 0f00000001, 0f00000001", 0),
        ("add.sat.f32 %r0, 0f7FC00000, 1.0", 0),
        ("max.f32 %r0, 0f7FC00000, -2.0", 0xc000_0000),
        ("cvt.rni.f32.f32 %r0, 2.5", 0x4000_0000),
        ("cvt.rz.f32.u32 %r0, 0xffffffff", 0x4f7f_ffff),
        ("cvt.rn.f16.f32 %h0, 65520.0", 0x7c00),
        ("cvt.rn.bf16.f32 %h0, 1.00390625", 0x3f80),
        ("mov.b32 %r1, 0x40003c00; fma.rn.f16x2 %r0, %r1, %r1, %r1", 0x4600_4000),
        ("ex2.approx.f32 %r0, 3.0", 0x4100_0000),
        ("st.f32 [%at], 1.5; red.add.f32 [%at], 0.5; ld.f32 %r0, [%at]", 0x4000_0000),
    ] {
        assert_eq!(run(body, &[[0; 3]]), [expected], "{body}");
    }
}

#[test]
fn lanes_work_together() {
    let lanes = |body, expected: fn(u64) -> u64| {
        assert_eq!(run(body, &[[0; 3]; 64]), Vec::from_iter((0..64).map(expected)), "{body}");
    };
    lanes("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", |t| t ^ 5);
    lanes("shfl.down.b32 %r0, %t, 2, 0x181f", |t| if t % 8 < 6 { t + 2 } else { t });
    lanes("shfl.sync.idx.b32 %r0|%p0, %t, 19, 0x101f, -1", |t| t / 16 * 16 + 3);
    lanes("setp.lt.u32 %p1, %t, 35; vote.sync.ballot.b32 %r0, !%p1, 0xff", |t| t / 32 * 0xf8);
    lanes("and.b32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1", |t| 0x5555_5555 << (t % 2));
    lanes(
        ".shared .b32 lock[2]; spin: atom.shared.cas.b32 %r1, [lock], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra spin; \
        ld.shared.u32 %r1, [lock+4]; add.u32 %r1, %r1, 1; st.shared.u32 [lock+4], %r1; st.shared.u32 [lock], 0; \
        bar.sync 0; ld.shared.u32 %r0, [lock+4]",
        |_| 64,
    );
    lanes("redux.sync.max.s32 %r0, %t, -1", |t| t | 31);
    lanes("mov.u32 %r0, %lanemask_lt", |t| (1 << (t % 32)) - 1);
    lanes("setp.lt.u32 %p1, %t, 3; @%p1 activemask.b32 %r1; mov.b32 %r0, %r1", |t| if t < 3 { 7 } else { 0 });
    lanes(
        "and.b32 %r1, %t, 1; all: .branchtargets a, b; brx.idx %r1, all; a: add.u32 %r1, %r1, 7; b: mov.b32 %r0, %r1",
        |t| [7, 1][t as usize % 2],
    );
    lanes(
        ".shared .b32 word; setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 3, 64; @!%p1 st.shared.u32 [word], 9; \
        @!%p1 bar.arrive 3, 64; ld.shared.u32 %r0, [word]",
        |_| 9,
    );
}
