//! The statistics of each kernel launch: the GPU's own, and then its energy.

use ergscope_engine::{Definition, Value};

use super::Simulation;

const JOULES: &str = "gpu.energy.busy_j";
const SECONDS: &str = "gpu.power.busy_seconds";
const WATTS: &str = "gpu.power.average_w";

impl Simulation {
    /// The statistics of each kernel launch.
    pub fn launch_definitions(&self) -> Vec<Definition> {
        let Some(timed) = self.detailed.as_ref().and_then(|detailed| detailed.gpu.as_ref()) else {
            return self
                .software
                .accelerator
                .untimed
                .iter()
                .flat_map(|gpu| gpu.launch_definitions())
                .collect();
        };
        let energy = self.layout.definitions().filter(|it| it.name == JOULES || it.name == WATTS);
        timed.gpu.launch_definitions().into_iter().chain(energy).collect()
    }

    /// Gives a launch what the GPU has used since the last. A timed run pauses at the end of each.
    pub(super) fn charge_launches(&mut self) {
        if self.software.accelerator.launched.is_empty() || self.power.is_none() {
            return;
        }
        let snapshot = self.snapshot();
        let used =
            [JOULES, SECONDS].map(|name| self.layout.value(name, &snapshot).map_or(0.0, Value::as_f64));
        let accelerator = &mut self.software.accelerator;
        for launch in &mut accelerator.launched {
            let before = std::mem::replace(&mut accelerator.charged, used);
            let [joules, seconds] = [0, 1].map(|n| used[n] - before[n]);
            launch
                .statistics
                .extend([joules, if seconds > 0.0 { joules / seconds } else { 0.0 }].map(Value::Real));
        }
    }
}
