//! The core's timing, in sentences, on loops of real assembly.

mod back_end;
mod branches;
mod front_end;
mod invariants;
mod loads_and_stores;
mod rig;
mod threads;
