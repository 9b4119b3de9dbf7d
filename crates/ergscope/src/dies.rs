//! What a run writes about its dies: floorplan.csv, and HotSpot's files to start another run from.

use ergscope_power::DieReport;
use ergscope_results::{Table, Writer};

const COLUMNS: [&str; 8] = ["die", "block", "x_mm", "y_mm", "width_mm", "height_mm", "peak_k", "mean_w"];
/// Each die's name, and those of its floorplan, its last state and its workload's steady state.
const DIES: [[&str; 4]; 2] = [
    ["cpu", "cpu.flp", "cpu-final.steady", "cpu-workload.steady"],
    ["gpu", "gpu.flp", "gpu-final.steady", "gpu-workload.steady"],
];

pub(crate) fn write(dies: Vec<DieReport>, writer: &mut Writer) {
    if dies.is_empty() {
        return;
    }
    let mut table = Table::new(COLUMNS.map(String::from).into());
    for (die, [name, floorplan, last, workload]) in dies.into_iter().zip(DIES) {
        for (index, block) in die.floorplan.blocks().iter().enumerate() {
            let millimetres = block.origin.into_iter().chain(block.size).map(|metres| metres * 1e3);
            let numbers = millimetres.chain([die.peak_k[index], die.mean_w[index]]);
            let cells = numbers.map(|number| ((number * 1e6).round() / 1e6).into());
            table.push([name.into(), block.name.as_str().into()].into_iter().chain(cells).collect());
        }
        writer.attach(floorplan, die.floorplan.to_flp().into());
        writer.attach(last, die.last.into());
        die.workload.into_iter().for_each(|steady| writer.attach(workload, steady.into()));
    }
    writer.attach("floorplan.csv", table.to_csv());
}
