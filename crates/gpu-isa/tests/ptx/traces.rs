use std::io::Cursor;

use ergscope_gpu_isa::{Access, Counts, DeviceMemory, Launch, Space, Status, WorkGroup};

use crate::common::random;

const TRACE: &str = "-kernel name = k
-grid dim = (1,1,1)
-block dim = (33,1,1)
-shmem base_addr = 0x7f0000000000
-accelsim tracer version = 4

#BEGIN_TB
thread block = 0,0,0
warp = 0
insts = 6
0000 00000006 1 R2 LDG.E.64 1 R4 8 1 0x1000 -8
0010 00000009 0 STG.E.U8 2 R4 R255 1 2 0x2000 5
0020 00000003 1 R6 LD.E 1 R3 4 0 0x7f0000000010 0x7f0000000090
0030 00000001 0 STL 2 R1 R6 4 0 0xfffc00
0040 ffffffff 0 BAR.SYNC 0 0
0050 ffffffff 0 EXIT 0 0
warp = 1
insts = 0
#END_TB
";

/// An instruction's registers written, and its access.
type Step = (Vec<u16>, Option<(Space, u32, Vec<(usize, u64)>)>);

fn replay(text: &str) -> Result<(Vec<Step>, u64), String> {
    let mut memory = DeviceMemory::new(1 << 20);
    let launch = Launch::of_trace("k.traceg", Box::new(Cursor::new(text.to_owned())), &mut memory)
        .map_err(|error| error.to_string())?;
    let (mut group, mut counts, mut access) =
        (WorkGroup::new(&launch, 0), Counts::default(), Access::default());
    let mut steps = Vec::new();
    for index in 0..launch.groups() {
        group.start(index);
        while let Some(warp) =
            (0..launch.group_wavefronts() as usize).find(|&warp| group.status(warp) == Status::Ready)
        {
            let writes = group.dependences(warp).writes.to_vec();
            let executed =
                group.step(warp, &mut memory, &mut counts, &mut access).map_err(|fault| fault.to_string())?;
            steps.push((
                writes,
                executed.accessed.then(|| (access.space, access.size, access.addresses(0).collect())),
            ));
        }
        assert!(group.ended());
    }
    Ok((steps, counts.total()))
}

#[test]
fn a_trace_gives_each_lane_its_address() {
    let (steps, count) = replay(TRACE).unwrap();
    assert_eq!(count, 6);
    assert_eq!(steps[0], (vec![2, 3], Some((Space::Global, 8, vec![(1, 0x1000), (2, 0xff8)]))));
    assert_eq!(steps[1], (vec![], Some((Space::Global, 1, vec![(0, 0x2000), (3, 0x2005)]))));
    assert_eq!(steps[2], (vec![6], Some((Space::Local, 4, vec![(0, 0x10), (1, 0x90)]))));
    assert!(matches!(steps[3].1, Some((Space::Scratch, ..))));
    assert_eq!(replay(&format!("\u{feff}{}", TRACE.replace('\n', " \r\n"))), Ok((steps, count)));
}

#[test]
fn a_bad_trace_is_refused_with_its_line_and_instruction() {
    for (good, bad, why) in [
        ("STL", "FROB", "k.traceg:14: `FROB`: the instruction is unknown"),
        ("0x2000 5", "0x2000", "k.traceg:12: `STG.E.U8`: the line ends before a distance"),
        ("insts = 6", "insts = 7", "k.traceg:17: expected 7 instructions"),
        ("(1,1,1)", "(2,1,1)", "k.traceg:20: expected `#BEGIN_TB`, but the trace ends"),
        ("(33,1,1)", "(33,1)", "k.traceg:3: `(33,1)` is no good"),
    ] {
        let error = replay(&TRACE.replace(good, bad)).unwrap_err();
        assert!(error.starts_with(why), "{error}");
    }
}

#[test]
fn a_damaged_trace_is_refused_or_runs_without_a_panic() {
    let mut words: Vec<&str> = TRACE.split_inclusive([' ', '\n', ',']).collect();
    let length = words.len();
    words.extend([
        "4294967295 ",
        "4294967295,",
        "\u{c9}\u{e9} ",
        "ffffffffffffffff ",
        "R254 ",
        "LDS.128 ",
        "",
    ]);
    let mut next = random(3);
    let attempt = |_: &u32| {
        let mut damaged = words[..length].to_vec();
        (0..=next() % 2)
            .for_each(|_| damaged[next() as usize % length] = words[next() as usize % words.len()]);
        replay(&damaged.concat()).is_ok()
    };
    assert!((0..20_000).filter(attempt).count() > 500);
}
