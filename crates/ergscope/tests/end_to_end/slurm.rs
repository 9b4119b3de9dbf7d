//! `ergscope sweep --executor slurm`, against real Slurm.

use std::fs;
use std::process::Command;

use rustix::process::Signal;

use crate::cluster::{Cluster, MAX_ARRAY_SIZE};
use crate::support::{ERGSCOPE, Scratch, text};
use crate::sweep::{Background, GATED, column, starts, table, wait_until, with_gate};

/// A name that a shell, or Slurm's own patterns, would change.
const AWKWARD: &str = "it's \"$HOME\" `x` %j \\ *";

fn sweep(cluster: &Cluster, scratch: &Scratch, options: &str) -> Command {
    let mut command = scratch.ergscope(&format!("sweep plan.toml --executor slurm {options}"));
    command.env("SLURM_CONF", cluster.configuration());
    command
}

#[track_caller]
fn tells(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", text(&output.stderr));
    text(&output.stderr)
}

fn in_background(mut command: Command, scratch: &Scratch) -> Background {
    Background(command.stderr(fs::File::create(scratch.path("told")).unwrap()).spawn().unwrap())
}

#[test]
fn a_detached_sweep_gives_the_local_results_and_its_words_arrive_intact() {
    let (cluster, scratch) = (Cluster::start(), Scratch::new());
    fs::create_dir(scratch.path(AWKWARD)).unwrap();
    let word = toml::Value::from(AWKWARD);
    scratch.write(
        "plan.toml",
        format!(
            "[programs]\nfails = {{ command = [\"false\"], mode = \"functional\" }}\n\
             [programs.echo]\ncommand = [\"sh\", \"-c\", 'echo \"${{PWD##*/}}|$0|$WORD\"', {word}]\n\
             cwd = {word}\nenv = {{ WORD = {word} }}\n\
             [axes]\n\"mem.l2.latency\" = [12, 40]\n[slurm]\npartition = \"other\"\ntime = \"7:00\"\nmemory = \"1G\"\n"
        ),
    );
    // The simulator and the results have awkward paths too.
    let (simulator, out) = (scratch.path(AWKWARD).join("ergscope"), format!("{AWKWARD}/out"));
    assert!(scratch.command("cp").arg(ERGSCOPE).arg(&simulator).status().unwrap().success());
    let on_cluster = |options: &str| {
        let mut command = scratch.command(simulator.to_str().unwrap());
        command.args(sweep(&cluster, &scratch, options).get_args()).args(["--out", &out]);
        command.env("SLURM_CONF", cluster.configuration());
        command
    };

    cluster.ask("scontrol update PartitionName=other State=DOWN");
    assert_eq!(
        tells(&mut on_cluster("--detach --memory 2G"), 0).matches("submitted").count(),
        4usize.div_ceil(MAX_ARRAY_SIZE)
    );
    assert!(!tells(&mut on_cluster("--detach"), 0).contains("submitted"));
    assert_eq!(cluster.ask("squeue -h --array -o %P,%l,%m"), "other,7:00,2G\n".repeat(4));
    assert!(tells(&mut on_cluster("--collect"), 1).contains("still in Slurm's queue: 4"));
    let mut here = scratch.ergscope("sweep plan.toml");
    assert!(
        tells(here.args(["--out", &out]).env("SLURM_CONF", cluster.configuration()), 125)
            .contains("Slurm's queue")
    );

    cluster.ask("scontrol update PartitionName=other State=UP");
    tells(&mut scratch.ergscope("sweep plan.toml --out local"), 1);
    wait_until(|| cluster.ask("squeue -h").is_empty());
    tells(&mut on_cluster("--collect"), 1);
    assert_eq!(column(&scratch, "local/results.csv", "status"), ["failed", "failed", "ok", "ok"]);
    for name in ["results.csv", "runs.csv", "report.html"] {
        assert!(scratch.read(&format!("{out}/{name}")) == scratch.read(&format!("local/{name}")), "{name}");
    }
    let folder = &table(&scratch, "local/runs.csv")[3]["folder"];
    assert_eq!(scratch.read(&format!("{out}/{folder}/stdout.txt")), [AWKWARD; 3].join("|") + "\n");
    assert!(tells(&mut on_cluster(""), 1).contains("0 to do"));
}

#[test]
fn a_job_that_is_killed_or_preempted_midway_is_submitted_again() {
    let (cluster, scratch) = (Cluster::start(), with_gate());
    scratch.write("plan.toml", format!("mode = \"functional\"\n[programs]\ngated = {GATED}\n"));
    let kill = || cluster.ask("scancel --me --full --signal=KILL");

    let mut running = in_background(sweep(&cluster, &scratch, "-o out --retries 0"), &scratch);
    wait_until(|| starts(&scratch) == 1);
    kill();
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
    assert_eq!(column(&scratch, "out/results.csv", "status"), ["lost"]);

    // The next sweep submits it again, and the one after that takes the job over.
    tells(&mut sweep(&cluster, &scratch, "-o out --detach"), 0);
    let mut running = in_background(sweep(&cluster, &scratch, "-o out"), &scratch);
    wait_until(|| starts(&scratch) == 2);
    kill();
    wait_until(|| starts(&scratch) == 3);
    scratch.write("go", "");
    cluster.ask("sbatch --partition=urgent --nodes=2 --output=/dev/null --wrap=true");
    assert_eq!(running.0.wait().unwrap().code(), Some(0), "{}", scratch.read("told"));
    assert!(cluster.ask("squeue -h --states=all -o %T").contains("PREEMPTED"));
    assert_eq!((starts(&scratch), column(&scratch, "out/results.csv", "status")), (4, vec!["ok".into()]));
}

#[test]
fn the_cap_holds_across_arrays_and_ctrl_c_cancels_them_all() {
    let (cluster, scratch) = (Cluster::start(), with_gate());
    scratch.write(
        "plan.toml",
        format!("mode = \"functional\"\n[programs]\ngated = {GATED}\n[axes]\ncpu.cores = [1, 2, 3, 4]\n"),
    );
    assert!(
        tells(&mut sweep(&cluster, &scratch, "-o out --partition none"), 125).contains("invalid partition")
    );

    let running = in_background(sweep(&cluster, &scratch, "-o out --jobs 1"), &scratch);
    // One node stays idle, and the scheduler says why.
    let reasons = || cluster.ask("squeue -h --array --sort=i -o %r");
    wait_until(|| {
        starts(&scratch) == 1
            && reasons().matches("JobArrayTaskLimit").count() == 2
            && reasons().contains("Dependency")
    });
    assert_eq!(running.stop(Signal::INT), Some(130));
    wait_until(|| cluster.ask("squeue -h").is_empty());
    assert_eq!(starts(&scratch), 1);

    tells(&mut sweep(&cluster, &scratch, "-o out --detach"), 0);
    assert!(tells(&mut sweep(&cluster, &scratch, "-o out --cancel"), 0).contains("cancelled: 4"));
    wait_until(|| cluster.ask("squeue -h").is_empty());
}
