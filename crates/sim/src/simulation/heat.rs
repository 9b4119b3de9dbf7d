//! The power model's place in a detailed run: it reads the counters, and the cores obey its governor.

use ergscope_engine::Snapshot;
use ergscope_machine::Machine;
use ergscope_power::Power;

use super::{Ending, Error, Simulation};

/// The power model of a machine, less a discrete GPU.
pub(super) fn power_of(machine: &Machine) -> Result<Power, Error> {
    let is_integrated = machine.gpu.as_ref().is_some_and(|gpu| gpu.is_integrated());
    let gpu = if is_integrated { machine.gpu_hardware()? } else { None };
    let power = Power::new(&machine.power, &machine.thermal, machine.processor_hardware()?, gpu);
    Ok(power.map_err(|error| machine.locate(&error))?)
}

impl Simulation {
    /// Gives a discrete GPU its die.
    pub(super) fn power_gpu(&mut self) -> Result<(), Error> {
        let machine = &self.software.accelerator.machine;
        let is_discrete = machine.gpu.as_ref().is_some_and(|gpu| !gpu.is_integrated());
        if let Some(power) = self.power.as_mut().filter(|_| is_discrete)
            && let Some(gpu) = machine.gpu_hardware()?
        {
            power.add_gpu(gpu).map_err(|error| machine.locate(&error))?;
        }
        Ok(())
    }

    /// Tells the power model of a new layout.
    pub(super) fn bind_power(&mut self) {
        let counters = self.counters();
        if let (Some(power), Some(detailed)) = (&mut self.power, &mut self.detailed) {
            power.bind(&self.layout, &counters);
            detailed.obey(power.order(), power.due(), &self.software);
        }
    }

    pub(super) fn is_power_due(&self) -> bool {
        self.power
            .as_ref()
            .zip(self.detailed.as_ref())
            .is_some_and(|(power, detailed)| power.is_due(detailed.timeline.instant()))
    }

    /// Ends the power model's step, whether or not that is due.
    pub(super) fn step_power(&mut self) {
        let counters = self.counters();
        let (Some(power), Some(detailed)) = (&mut self.power, &mut self.detailed) else { return };
        if let Err(reason) = power.step(&counters, detailed.timeline.instant()) {
            self.ending.get_or_insert(Ending::Failed(reason));
        }
        detailed.obey(power.order(), power.due(), &self.software);
    }

    /// Ends the warm-up or the run: a start at the workload's steady state can wait no longer.
    pub(super) fn settle_power(&mut self) {
        self.step_power();
        self.power.iter_mut().for_each(Power::end_probe);
    }

    /// Brings the energies up to the present. That has no effect on the run.
    pub(super) fn read_power(&mut self) {
        if self.power.is_none() {
            return;
        }
        let counters = self.counters();
        if let (Some(power), Some(detailed)) = (&mut self.power, &self.detailed) {
            power.read(&counters, detailed.timeline.instant());
        }
    }

    /// A snapshot in which the energies may lag.
    pub(super) fn counters(&mut self) -> Snapshot {
        if let Some(detailed) = &mut self.detailed {
            detailed.settle(&mut self.software);
        }
        let mut snapshot = Snapshot::take(|recorder| self.record(recorder));
        self.sampler.iter_mut().for_each(|sampler| sampler.complete(&mut snapshot));
        snapshot
    }
}
