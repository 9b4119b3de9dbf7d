//! Instructions and modes that clang seldom uses, in hand-written kernels.

mod common;

use common::{Device, pipe};
use ergscope_gpu_isa::{Argument, Cause, Fault, Grid};

/// Runs `body` on one wavefront, with the lane's number in `v0` and a resource for a buffer of 256 bytes
/// in `s[8:11]`. Returns `v1`.
fn try_run(body: &str) -> Result<Vec<u32>, Fault> {
    let source = format!(
        ".amdgpu_hsa_kernel k; k: .amd_kernel_code_t
         enable_sgpr_kernarg_segment_ptr = 1; user_sgpr_count = 2; kernarg_segment_byte_size = 16
         workitem_vgpr_count = 16; workgroup_group_segment_byte_size = 1024; float_mode = 192; enable_dx10_clamp = 1
         .end_amd_kernel_code_t
         s_load_dwordx2 s[100:101], s[0:1], 0; s_load_dwordx2 s[8:9], s[0:1], 2; s_movk_i32 s10, 256; s_mov_b32 m0, -1
         {body}
         s_mov_b64 exec, -1; s_mov_b32 s102, -1; v_lshlrev_b32 v0, 2, v0; buffer_store_dword v1, v0, s[100:103], 0 offen
         s_endpgm; .size k, .-k;"
    );
    let assembler = "llvm-mc-15 -triple=amdgcn-mesa-mesa3d -mcpu=tahiti -filetype=obj";
    let mut device = Device::load(&pipe(assembler, source.replace(';', "\n").as_bytes()));
    let buffers = [device.buffer(&[0; 64]), device.buffer(&(0..=255).collect::<Vec<u8>>())];
    device.run("k", Grid::linear(1, 64), &buffers.map(Argument::Buffer))?;
    Ok(device.read(buffers[0], 64))
}

#[track_caller]
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(try_run(body).unwrap(), (0..64).map(expected).collect::<Vec<_>>(), "{body}");
}

#[track_caller]
fn check_float(body: &str, expected: f32) {
    check(body, |_| expected.to_bits());
}

#[test]
fn modifiers_apply_in_order() {
    check_float("v_mov_b32 v2, -4.0; v_add_f32 v1, -|v2|, 0.5 mul:2", -7.0);
    check_float("v_mov_b32 v2, 1.0; v_add_f32 v1, v2, 0.5 clamp div:2", 0.75);
    check_float("v_mov_b32 v2, 4.0; v_add_f32 v1, v2, 0.5 clamp", 1.0);
    check_float("v_mov_b32 v2, -1; v_add_f32 v1, v2, 0.5 clamp", 0.0);
    check_float("s_setreg_imm32_b32 hwreg(1, 9, 1), 1; v_add_f32 v1, v1, 0.5 mul:4", 0.5);
}

#[test]
fn the_mode_register_sets_rounding_and_denormals() {
    let rounded =
        |mode, sum| format!("s_setreg_imm32_b32 hwreg(1, 0, 2), {mode}; v_mov_b32 v2, 1e-10; {sum}");
    check_float(&rounded(0, "v_add_f32 v1, 1.0, v2"), 1.0);
    check_float(&rounded(1, "v_add_f32 v1, 1.0, v2"), 1f32.next_up());
    check_float(&rounded(2, "v_sub_f32 v1, -1.0, v2"), -1f32.next_up());
    check_float(&rounded(3, "v_subrev_f32 v1, 1.0, v2"), -1f32.next_down());
    check_float(&rounded(3, "v_cvt_f32_u32 v1, -1"), 4_294_967_040.0);
    check("s_setreg_imm32_b32 hwreg(1, 2, 2), 1; v_add_f64 v[1:2], 1.0, 1", |_| 1);
    check("v_add_f32 v1, v0, v0", |_| 0);
    check("s_setreg_imm32_b32 hwreg(1, 4, 2), 3; v_add_f32 v1, v0, v0", |lane| 2 * lane);
    check("s_setreg_imm32_b32 hwreg(1, 4, 2), 3; v_mad_f32 v1, v0, 1.0, v0", |_| 0);
    check("s_getreg_b32 s2, hwreg(1, 4, 4); v_mov_b32 v1, s2", |_| 12);
}

#[test]
fn comparisons_see_only_active_lanes_and_can_set_exec() {
    check("v_cmpx_gt_u32 vcc, 10, v0; v_cmp_t_u32 vcc, 0, v0; v_mov_b32 v1, vcc_lo", |lane| {
        if lane < 10 { 1023 } else { 0 }
    });
    check("v_mov_b32 v2, 0x80; v_cmp_class_f32 vcc, v0, v2; v_cndmask_b32 v1, 0, 1, vcc", |lane| {
        u32::from(lane > 0)
    });
}

#[test]
fn values_cross_lanes_and_registers() {
    check("v_readlane_b32 s2, v0, 41; v_writelane_b32 v1, s2, 3", |lane| if lane == 3 { 41 } else { 0 });
    check("s_mov_b64 exec, 48; v_readfirstlane_b32 s2, v0; s_mov_b64 exec, -1; v_mov_b32 v1, s2", |_| 4);
    check("v_mbcnt_lo_u32_b32 v1, -1, 0; v_mbcnt_hi_u32_b32 v1, -1, v1", |lane| lane);
    check("s_mov_b32 m0, 3; v_movreld_b32 v2, v0; v_movrels_b32 v1, v2", |lane| lane);
    check(
        "s_mov_b32 m0, 3; s_movreld_b32 s20, 9; s_movrels_b32 s2, s20; v_add_i32 v1, vcc, s23, v1; v_add_i32 v1, vcc, s2, v1",
        |_| 18,
    );
    check("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,4)", |lane| lane ^ 4);
    check("ds_swizzle_b32 v1, v0 offset:swizzle(QUAD_PERM,3,2,1,0)", |lane| lane ^ 3);
}

#[test]
fn a_fork_runs_both_sides_and_joins() {
    let body = "s_mov_b64 s[20:21], 7; s_cbranch_i_fork s[20:21], taken; v_mov_b32 v1, 1; s_branch end
                taken: v_mov_b32 v1, 2; end: s_cbranch_join s30";
    check(body, |lane| if lane < 3 { 2 } else { 1 });
    check("s_setvskip 1, 0; v_mov_b32 v1, 5; s_setvskip 0, 0", |_| 0);
}

#[test]
fn bit_fields_and_packed_bytes() {
    check("s_mov_b32 s2, 0xf00; s_bfe_i32 s2, s2, 0x40008; v_mov_b32 v1, s2", |_| u32::MAX);
    check("s_wqm_b32 s2, 0x201; s_quadmask_b32 s3, s2; v_mov_b32 v1, s2; v_xor_b32 v1, s3, v1", |_| {
        0xf0f ^ 5
    });
    check("v_bfe_i32 v1, v0, 1, 3", |lane| ((lane as i32) << 28 >> 29) as u32);
    check("v_mov_b32 v2, 0x01020304; v_sad_u8 v1, v2, 7, v0", |lane| lane + 9);
    check("v_mov_b32 v2, 0x01020304; v_msad_u8 v1, v2, 7, v0", |lane| lane + 3);
    check("v_med3_i32 v1, v0, 40, 20", |lane| lane.clamp(20, 40));
    check("v_cvt_pkrtz_f16_f32 v1, 1.0, -2.0", |_| 0xc000_3c00);
}

#[test]
fn the_segments_of_two_over_pi_continue_each_other() {
    // 2/π begins 0.a2f9836e4e441529fc2757d1f53 in hexadecimal.
    let first_106_bits = 0xa2f9_836e_4e44_1529_fc27_57d1_f534_ddc0_u128 >> 22;
    let low_word = |segment: u128| ((segment & ((1 << 53) - 1)) as f64).to_bits() as u32;
    check("v_trig_preop_f64 v[1:2], 1.0, 0", |_| low_word(first_106_bits >> 53));
    check("v_trig_preop_f64 v[1:2], 1.0, 1", |_| low_word(first_106_bits));
    // An angle of 2^107 skips one segment's worth.
    check("v_mov_b32 v3, 0x46a00000; v_trig_preop_f64 v[1:2], v[2:3], 0", |_| low_word(first_106_bits));
}

#[test]
fn local_atomics_take_turns_by_lane() {
    check("v_mov_b32 v3, 9; ds_inc_rtn_u32 v1, v2, v3", |lane| lane % 10);
    check("v_mov_b32 v3, 9; ds_dec_rtn_u32 v1, v2, v3", |lane| (70 - lane) % 10);
    check("v_add_i32 v3, vcc, 1, v0; ds_cmpst_rtn_b32 v1, v2, v0, v3", |lane| lane);
    check("ds_wrxchg2_rtn_b32 v[3:4], v2, v5, v0 offset1:1; v_mov_b32 v1, v4", |lane| lane.saturating_sub(1));
    check(
        "v_mov_b32 v3, 2; ds_write_b32 v2, v3 offset:8; ds_add_src2_u32 v2 offset:2; ds_read_b32 v1, v2",
        |_| 128,
    );
    check("s_mov_b32 m0, 0; ds_append v1; ds_consume v1", |_| 64);
    check(
        "v_lshlrev_b32 v2, 2, v0; ds_write2st64_b32 v2, v3, v0 offset1:2; ds_read_b32 v1, v2 offset:512",
        |lane| lane,
    );
}

#[test]
fn resources_check_ranges_and_convert_formats() {
    let word_at = |first: u32| 0x0302_0100 + 0x0101_0101 * first;
    check("v_mov_b32 v1, 1; v_lshlrev_b32 v2, 3, v0; buffer_load_dword v1, v2, s[8:11], 0 offen", |lane| {
        if lane < 32 { word_at(8 * lane) } else { 0 }
    });
    check(
        "s_bitset1_b32 s9, 17; s_mov_b32 s10, 5; buffer_load_ubyte v1, v0, s[8:11], 0 idxen offset:1",
        |lane| {
            if lane < 5 { 2 * lane + 1 } else { 0 }
        },
    );
    check("s_buffer_load_dword s2, s[8:11], 3; v_mov_b32 v1, s2", |_| word_at(12));
    let bytes = "format:[BUF_DATA_FORMAT_8_8,BUF_NUM_FORMAT_UNORM]";
    check_float(
        &format!("tbuffer_load_format_xy v[2:3], off, s[8:11], 0 {bytes} offset:50; v_mov_b32 v1, v3"),
        0.2,
    );
    check(
        &format!(
            "v_mov_b32 v2, 4.0; v_mov_b32 v3, 0.2; tbuffer_store_format_xy v[2:3], off, s[8:11], 0 {bytes}
                  buffer_load_dword v1, off, s[8:11], 0"
        ),
        |_| 0x0302_33ff,
    );
}

#[test]
fn wild_control_and_registers_fault() {
    let cause = |body| try_run(body).unwrap_err().cause;
    assert_eq!(cause("s_trap 2"), Cause::Trap);
    assert_eq!(cause(".long 0xffffffff"), Cause::UnknownInstruction);
    assert_eq!(cause("s_setpc_b64 s[20:21]"), Cause::NoCode(0));
    assert_eq!(cause("v_mov_b32 v16, 0"), Cause::Register);
    assert_eq!(cause("v_movrels_b32 v1, v2"), Cause::Register);
}
