use ergscope_engine::Random;

use super::record::{FLAGS, INSTRUCTION_POINTER as IP, STACK_POINTER as SP};
use super::*;
use crate::{Mode, Options, Simulation};

#[derive(Clone, Copy, Default)]
struct Line {
    address: u64,
    taken: bool,
    writes: [u8; 2],
    reads: [u8; 4],
    store: u64,
    load: u64,
}

fn encode(lines: &[Line], format: TraceFormat) -> Vec<u8> {
    let (length, reads, stores, loads) =
        if format == TraceFormat::Standard { (64, 12, 16, 32) } else { (96, 14, 24, 56) };
    let record = |line: &Line| {
        let mut bytes = vec![0; length];
        let mut put = |at: usize, part: &[u8]| bytes[at..at + part.len()].copy_from_slice(part);
        put(0, &line.address.to_le_bytes());
        put(8, &[line.writes.contains(&IP).into(), line.taken.into()]);
        put(10, &line.writes);
        put(reads, &line.reads);
        put(stores, &line.store.to_le_bytes());
        put(loads, &line.load.to_le_bytes());
        bytes
    };
    lines.iter().flat_map(record).collect()
}

struct Replayed {
    ending: Ending,
    stats: Vec<(String, f64)>,
}

impl Replayed {
    fn stat(&self, name: &str) -> f64 {
        self.stats.iter().find(|(known, _)| known == name).unwrap().1
    }
}

fn replay(traces: &[&[u8]], format: TraceFormat, options: Options) -> Result<Replayed, String> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<PathBuf> =
        (0..traces.len()).map(|number| folder.path().join(format!("trace{number}"))).collect();
    paths.iter().zip(traces).for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    let machine = Machine::load_with_gpu("zen3", None, &["cpu.cores=2".into()]).unwrap();
    let mut simulation =
        Simulation::of_cpu_traces(&machine, &paths, format, options).map_err(|error| error.to_string())?;
    while !simulation.advance().finished {}
    let names: Vec<String> = simulation.definitions().into_iter().map(|definition| definition.name).collect();
    let finished = simulation.finish();
    let stats = names.into_iter().zip(finished.totals.iter().map(|value| value.as_f64())).collect();
    Ok(Replayed { ending: finished.ending, stats })
}

/// 1000 turns of `body`, whose instructions are four bytes long, and a branch back.
fn looped(body: &[Line]) -> Vec<Line> {
    let back = Line { taken: true, writes: [IP, 0], reads: [IP, FLAGS, 0, 0], ..Line::default() };
    let turn = (0x1000..)
        .step_by(4)
        .zip(body.iter().chain([&back]))
        .map(|(address, &line)| Line { address, ..line });
    turn.collect::<Vec<_>>().repeat(1000)
}

/// The second half of a trace.
fn steady(lines: &[Line]) -> Replayed {
    let options = Options { warmup: lines.len() as u64 / 2, ..Options::default() };
    replay(&[&encode(lines, TraceFormat::Standard)], TraceFormat::Standard, options).unwrap()
}

fn operation(result: u8, source: u8, load: u64) -> Line {
    Line { writes: [result, 0], reads: [source, 0, 0, 0], load, ..Line::default() }
}

#[test]
fn a_chain_takes_the_latencies_of_its_links_and_independent_work_overlaps() {
    let cycles_per_turn = |body: &[Line]| (steady(&looped(body)).stat("cpu.cycles") / 500.0).round();
    assert_eq!(cycles_per_turn(&[operation(200, 200, 0); 8]), 8.0);
    assert_eq!(cycles_per_turn(&[operation(3, 3, 0x8000); 2]), 8.0);
    assert!(cycles_per_turn(&[operation(3, 4, 0); 8]) <= 3.0);
}

#[test]
fn returns_are_predicted_once_the_length_of_their_call_is_known() {
    let call =
        Line { address: 0x1000, writes: [IP, SP], reads: [IP, SP, 3, 0], store: 0x7000, ..Line::default() };
    let back =
        Line { address: 0x2000, writes: [IP, SP], reads: [SP, 0, 0, 0], load: 0x7000, ..Line::default() };
    let again = Line { address: 0x1007, writes: [IP, 0], ..Line::default() };
    assert_eq!(steady(&[call, back, again].repeat(100)).stat("cpu.branch.mispredicts"), 0.0);
}

#[test]
fn a_branch_that_goes_by_chance_is_missed_half_the_time() {
    let mut random = Random::new(1);
    let turn = |_| {
        let test = Line {
            address: 0x1000,
            taken: random.chance(0.5),
            writes: [IP, 0],
            reads: [IP, FLAGS, 0, 0],
            ..Line::default()
        };
        [test, Line { address: if test.taken { 0x1002 } else { 0x1006 }, writes: [IP, 0], ..Line::default() }]
    };
    let missed = steady(&(0..2000).flat_map(turn).collect::<Vec<_>>()).stat("cpu.branch.mispredicts");
    assert!((400.0..600.0).contains(&missed), "{missed}");
}

#[test]
fn traces_have_a_core_and_memory_each_and_counts_are_over_all() {
    let lines = looped(&[operation(3, 4, 0x8000), Line { store: 0x8000, ..Line::default() }]);
    for (mode, format) in
        [(Mode::Functional, TraceFormat::Standard), (Mode::Detailed, TraceFormat::CloudSuite)]
    {
        let (long, short) = (encode(&lines, format), encode(&lines[..900], format));
        let options = Options { mode, skip: 200, warmup: 101, ..Options::default() };
        let whole = replay(&[&long, &short], format, options).unwrap();
        assert_eq!((whole.stat("cpu.instructions"), &whole.ending), (3599.0, &Ending::Exited(0)));
        assert!((699.0..=800.0).contains(&whole.stat("cpu.core1.instructions")));
        assert!(mode == Mode::Functional || whole.stat("mem.invalidations") == 0.0);
        let part =
            replay(&[&long, &short], format, Options { max_instructions: Some(77), ..options }).unwrap();
        assert_eq!((part.stat("cpu.instructions"), part.ending), (77.0, Ending::InstructionLimit));
    }
}

#[test]
fn any_bytes_run_up_to_the_record_that_is_named() {
    let mut random = Random::new(2);
    for round in 0..24 {
        let format = [TraceFormat::Standard, TraceFormat::CloudSuite][round % 2];
        let length = encode(&[Line::default()], format).len();
        let mut pick = |choices: &[u8]| match random.below(choices.len() as u64 + 1) as usize {
            place if place < choices.len() => choices[place],
            _ => random.next_u64() as u8,
        };
        let mut bytes: Vec<u8> = (0..600 * length)
            .map(|place| match place % length {
                0 if round % 3 > 0 => (place / length % 80 * 3) as u8,
                1..8 if round % 3 > 0 => 0xff,
                1 => 0x10,
                8 | 9 => pick(&[]) & 1,
                10..18 => pick(&[0, 0, 3, 4, 5, SP, FLAGS, IP]),
                _ => pick(&[0; 12]),
            })
            .collect();
        let whole = 1 + random.below(599) as usize;
        match round % 4 {
            0 | 1 => bytes.truncate(whole * length + 1 + random.below(length as u64 - 1) as usize),
            _ => bytes[whole * length + 8] = 7,
        }
        let replayed = replay(&[&bytes], format, Options::default()).unwrap();
        assert_eq!(replayed.stat("cpu.instructions"), whole as f64);
        let named = format!("trace0: record {} ", whole + 1);
        assert!(
            matches!(&replayed.ending, Ending::Failed(why) if why.contains(&named)),
            "{:?}",
            replayed.ending
        );
    }
}
