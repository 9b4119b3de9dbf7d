//! Runs every program at every point of a plan, here or on a Slurm cluster.
