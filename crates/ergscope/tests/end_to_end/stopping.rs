//! Ctrl-C, closed pipes and the terminal.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread;
use std::time::Duration;

use ergscope_results::{Ending, Results};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{ERGSCOPE, MODES, Scratch, text};

/// Starts a guest and waits for its first line.
fn start(scratch: &Scratch, arguments: &str) -> Child {
    let mut command = scratch.ergscope(arguments);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "started\n");
    child
}

/// The exit status. Unlike `wait`, this leaves the child's pipes open, and gives up on a hang.
fn status_of(mut child: Child) -> Option<i32> {
    for _ in 0..6000 {
        if let Some(status) = child.try_wait().unwrap() {
            return status.code();
        }
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap().code()
}

#[test]
fn a_signal_writes_the_results_so_far_whatever_the_guest_is_doing() {
    let scratch = Scratch::new();
    for (mode, signal) in MODES.into_iter().zip([Signal::TERM, Signal::INT]) {
        for activity in ["spin", "read", "flood"] {
            let child = start(&scratch, &format!("run {mode} -o out --force ./guest {activity}"));
            // Time for the guest to block on its input, or on its full output pipe.
            thread::sleep(Duration::from_millis(300));
            kill_process(Pid::from_child(&child), signal).unwrap();
            assert_eq!(status_of(child), Some(128 + signal.as_raw()), "{mode} {activity}");
            let results = Results::read(&scratch.path("out")).unwrap();
            assert_eq!(results.run.ending, Ending::Interrupted { signal: signal.as_raw() as u8 });
            assert!(results.stats.get("cpu.instructions").unwrap() > 0.0);
        }
    }
}

#[test]
fn a_closed_pipe_kills_the_guest_as_it_would_natively() {
    let scratch = Scratch::new();
    let mut child = start(&scratch, "run --mode functional -o out ./guest flood");
    drop(child.stdout.take());
    assert_eq!(status_of(child), Some(141));
    assert!(matches!(
        Results::read(&scratch.path("out")).unwrap().run.ending,
        Ending::Killed { signal: 13, .. }
    ));
}

#[test]
fn a_closed_pipe_ends_a_listing_quietly() {
    let scratch = Scratch::new();
    for arguments in ["machines zen3", "counters", "disasm guest"] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = scratch.ergscope(arguments).stdout(closed).output().unwrap();
        assert_eq!(text(&output.stderr), "", "{arguments}");
    }
}

#[test]
fn a_terminal_gets_progress_and_colour() {
    let scratch = Scratch::new();
    let on_a_terminal = |command: String| {
        text(&scratch.command("script").args(["-qc", &command, "/dev/null"]).output().unwrap().stdout)
    };
    let screen = on_a_terminal(format!("timeout --foreground 3 '{ERGSCOPE}' run -o out ./guest spin"));
    let (before, after) = screen.rsplit_once("\x1b[r").expect("the bottom row is given back");
    assert!(
        before.contains("Ctrl-C") && after.contains("Interrupted") && after.contains("\x1b[32m"),
        "{screen:?}"
    );
    let plain = on_a_terminal(format!("NO_COLOR=1 '{ERGSCOPE}' report out"));
    assert!(plain.contains("IPC") && !plain.contains('\x1b'), "{plain:?}");
}
