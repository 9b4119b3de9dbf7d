//! The page and the figures of results that are made up to be as large, or as senseless, as can be.

use std::fmt::Write;
use std::fs;

use ergscope_report::{FIGURES, Format, PlotOptions, page};
use ergscope_results::{Folder, KernelTotal, Program, Results, Run, Value};
use tempfile::TempDir;

const SLOTS: [&str; 5] = ["used", "wrong_path", "icache", "memory", "iq"];

/// Numbers below 997 that follow no pattern which would shorten a drawing.
fn noise(a: usize, b: usize) -> usize {
    (a * a * 7919 + b * b * 104_729 + a * b * 31) % 997
}

/// A run with `size` cores, compute units and regions, and several times as many functions and samples.
fn folder(size: usize, number: &dyn Fn(usize) -> String) -> (TempDir, Folder) {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, header: &str, rows: usize, row: &dyn Fn(usize) -> String| {
        let text = (0..rows).fold(header.to_string(), |text, index| text + "\n" + &row(index));
        fs::write(directory.path().join(name), text).unwrap();
    };
    let name = |index: usize| format!("f{index}{}", "<&".repeat(150));
    let cells = |row: usize, count: usize| {
        (0..count).map(|column| number(noise(row, column))).collect::<Vec<_>>().join(",")
    };

    let mut names = Vec::from(
        ["cpu.cycles", "cpu.instructions", "gpu.cycles", "gpu.instructions", "dram.bytes"].map(String::from),
    );
    names.extend(SLOTS.map(|cause| format!("cpu.slots.{cause}")));
    for chip in ["", "gpu."] {
        for cache in 0..4 {
            let statistics = ["misses", "a.mean_mshr_occupancy", "b.mean_mshr_occupancy"];
            names.extend(statistics.map(|last| format!("{chip}mem.l{cache}.{last}")));
        }
    }
    names.extend(
        (0..12).flat_map(|part| {
            [format!("energy.parts.p{part}.dynamic_j"), format!("thermal.cpu.b{part}.end_k")]
        }),
    );
    for unit in 0..size {
        names.extend([format!("cpu.core{unit}.cycles"), format!("cpu.core{unit}.instructions")]);
        names.push(format!("gpu.unit{unit}.wavefront_cycles"));
    }
    let sample = |row| format!("{},{},{}", number(row), number(row + 1), cells(row, names.len()));
    write("samples.csv", &format!("start_s,end_s,{}", names.join(",")), 3 * size, &sample);
    write(
        "accesses.csv",
        "side,region,address,bytes,cycle,cycles,seconds,loads,stores",
        2 * size * size,
        &|row| {
            let (side, region, period) = (["cpu", "gpu"][row % 2], row / 2 / size, row / 2 % size);
            format!(
                "{side},r{region},{:#x},64,{},1,{},{}",
                region * 64,
                number(period),
                number(1),
                cells(row, 2)
            )
        },
    );
    let header = format!(
        "function,module,calls,cycles.self,cycles.total,instructions.self,slots.{}",
        SLOTS.join(",slots.")
    );
    write("functions.csv", &header, 10 * size, &|row| {
        format!("{},m{},{}", name(row), row % 9, cells(row, 9))
    });
    write("stacks.folded", "", 7 * size, &|row| format!("{};{} 1", name(row / 4), name(row)));
    write("hierarchy.csv", "name,kind,instances,bytes,banks,mshrs,below,network", 8, &|row| {
        let chip = ["", "gpu."][row / 4];
        format!("{chip}mem.l{},cache,{},{chip}mem.l{},noc.ring", row % 4, cells(row, 4), (row + 1) % 4)
    });
    write("floorplan.csv", "die,block,x_mm,y_mm,width_mm,height_mm,peak_k,mean_w", 16 * size, &|row| {
        format!("cpu,core{row}_block,{}", cells(row, 6))
    });
    write("kernels.csv", "launch,kernel,work_items,registers,local_bytes,wavefronts_per_unit", 1, &|_| {
        format!("0,k,{}", cells(1, 4))
    });
    write("occupancy.csv", "launch,kernel,axis,value,wavefronts_per_unit", 9, &|row| {
        format!("0,k,registers,{}", cells(row, 2))
    });

    let mut long = String::new();
    (0..size).for_each(|index| write!(long, "{}", name(index)).unwrap());
    let stalls = [("executing".into(), 1), ("global_memory".into(), 3)].into();
    let run = Run {
        programs: vec![Program { command: vec![long.clone()], cores: Vec::new() }],
        command_line: vec![long.clone()],
        warnings: vec![long; 100],
        kernels: vec![KernelTotal { name: "k".into(), stalls, ..KernelTotal::default() }],
        ..Run::default()
    };
    let value = Value::Real(number(500).parse().unwrap_or(0.0));
    let stats = names.iter().cloned().chain(["time.seconds".into()]).map(|name| (name, value)).collect();
    let folder = Folder::new(directory.path().into(), Results { run, stats });
    (directory, folder)
}

#[test]
fn the_page_of_the_largest_machine_stays_under_five_megabytes() {
    let (_directory, folder) = folder(256, &|number| number.to_string());
    let page = page(&folder).unwrap();
    assert!((2_000_000..5_000_000).contains(&page.len()), "{}", page.len());
    assert!(!page.contains("<&") && !page.contains("too large"));
}

#[test]
fn senseless_numbers_still_give_a_page_and_sound_figures() {
    let mixed = |number: usize| ["0", "-1", "1e308", "x", "5", "1e-320"][number % 6].to_string();
    let choices: [&dyn Fn(usize) -> String; 4] =
        [&|_| "0".into(), &|_| "-1".into(), &|_| "1e308".into(), &mixed];
    for number in choices {
        let (_directory, folder) = folder(3, number);
        assert!(page(&folder).unwrap().contains("This run"));
        for svg in FIGURES
            .iter()
            .filter_map(|figure| figure.plot(&folder, &PlotOptions::default(), Format::Svg).ok())
        {
            let svg = String::from_utf8(svg).unwrap();
            assert!(
                svg.split(" d=\"").skip(1).all(|path| !path[..path.find('"').unwrap()].contains(['N', 'i']))
            );
        }
    }
}

#[test]
fn each_format_has_the_asked_width() {
    let (_directory, folder) = folder(3, &|number| number.to_string());
    let mut options = PlotOptions::default();
    options.width_mm = 101.6;
    let file = |format| FIGURES[0].plot(&folder, &options, format).unwrap();
    let has = |format, words: &str| String::from_utf8_lossy(&file(format)).contains(words);
    assert!(
        has(Format::Svg, "width=\"384\"")
            && has(Format::Pdf, "/MediaBox [0 0 288 ")
            && has(Format::Eps, "%%BoundingBox: 0 0 288 ")
    );
    assert_eq!(file(Format::Png)[16..20], 1200u32.to_be_bytes());
}

#[test]
fn a_sampled_run_is_marked_as_an_estimate() {
    let stats = [("cpu.instructions", 5e9), ("sampling.cpi_error", 0.012)];
    let stats = stats.into_iter().map(|(name, value)| (name.into(), Value::Real(value))).collect();
    let directory = tempfile::tempdir().unwrap();
    let page = page(&Folder::new(directory.path().into(), Results { run: Run::default(), stats })).unwrap();
    assert!(page.contains("≈ 5.00 G") && page.contains("CPI is within 1.2%"));
}
