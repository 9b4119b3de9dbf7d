//! The simulated machine: its scheduler, its description, and its independence of the host.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::time::Duration;

use ergscope_linux::{Core, Ending, Idle, Kernel, Launch, Platform, RoundRobin};

use crate::{assert_mentions, case, launch, run, run_on};

fn machine(cores: usize, threads: usize) -> Platform {
    Platform { cores: vec![Core { threads, mhz: 2000 }; cores], ..Platform::default() }
}

#[test]
fn runs_repeat_bit_for_bit() {
    let [first, second] = [(); 2].map(|()| run(case("everything_that_could_vary")));
    assert_eq!((&first.output, first.driver.instructions), (&second.output, second.driver.instructions));
    assert_eq!(first.snapshot(), second.snapshot());
    assert!(first.output.ends_with(". .. v w x y z "), "{}", first.output);
    let reseeded = run_on(Platform { seed: 1, ..Platform::default() }, case("everything_that_could_vary"));
    assert_ne!(reseeded.output, first.output);
}

#[test]
fn the_environment_does_not_move_the_stack() {
    let env = vec![
        ("PATH".into(), "/bin:".repeat(3000).into()),
        ("HOME".into(), "/h".into()),
        ("LANG".into(), "C".into()),
    ];
    let moved = run(Launch { env, ..case("stack_address") }).output;
    assert!(moved.starts_with("0x7f") && moved == run(case("stack_address")).output);
}

#[test]
fn a_read_of_a_slow_host_pipe_is_never_short() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let launch =
        Launch { stdin: Some(format!("/proc/self/fd/{}", reader.as_raw_fd()).into()), ..case("one_read") };
    std::thread::spawn(move || {
        for _ in 0..11 {
            writer.write_all(b"123456789").unwrap();
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    assert_mentions(&run(launch).output, &["= 99"]);
}

#[test]
fn a_fifo_that_no_guest_feeds_is_read_from_the_host() {
    let directory = tempfile::tempdir().unwrap();
    let fifo = directory.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, 0o600.into()).unwrap();
    let launch = launch("cat", &[fifo.to_str().unwrap()]);
    std::thread::spawn(move || std::fs::write(fifo, "from outside"));
    assert_eq!(run(launch).output, "from outside");
}

#[test]
fn time_jumps_when_all_sleep() {
    let run = run(case("long_sleep"));
    assert_eq!((run.ending, run.driver.now / 1_000_000_000), (Ending::Exited(0), 365 * 86400));
}

#[test]
fn the_quantum_lets_spinning_threads_share_one_cpu() {
    let [short, long] = [200_000, 2_000_000]
        .map(|quantum_ns| run_on(Platform { quantum_ns, ..machine(1, 1) }, case("spinning")));
    assert!(short.ending == Ending::Exited(0) && short.count("os.preemptions") >= 3);
    assert!(long.driver.now > 4 * short.driver.now);
    assert_eq!(run(case("spinning")).count("os.preemptions"), 0);
}

#[test]
fn a_thousand_threads_run_on_any_machine() {
    for platform in [machine(2, 1), machine(256, 2)] {
        let run = run_on(platform, case("thousand_threads"));
        assert_eq!((run.count("os.threads"), run.ending), (1001, Ending::Exited(0)));
    }
}

#[test]
fn affinity_moves_a_thread_at_once_and_stays_within_the_launch() {
    let free = run(case("pinning"));
    assert_eq!((free.output.as_str(), free.count("os.migrations")), ("3 2 1 0 ", 4));
    assert_eq!(run(Launch { affinity: Some(vec![1, 2]), ..case("pinning") }).output, "-1 2 1 -1 ");
}

#[test]
fn proc_and_sys_describe_the_simulated_machine() {
    let script = "ln -s /proc/cpuinfo link; grep -c ^processor link; nproc; head -1 /proc/meminfo; \
        cd /sys/devices/system/cpu/cpu9; cat topology/thread_siblings_list cache/index3/shared_cpu_list cache/index2/size";
    let output = run_on(machine(6, 2), launch("sh", &["-c", script])).output;
    assert_eq!(output, "12\n12\nMemTotal:       16777216 kB\n8-9\n8-11\n512K\n");
}

#[test]
fn an_unknown_call_fails_with_one_warning() {
    let mut run = run(case("unknown_calls"));
    assert_eq!((run.output.matches("ENOSYS").count(), run.count("os.unknown_calls")), (2, 2));
    assert_eq!(run.kernel.take_warnings(), ["system call 999 is not simulated, and failed with ENOSYS"]);
}

#[test]
fn there_is_no_network_and_no_host_process() {
    assert_mentions(&run(case("network")).output, &["EAFNOSUPPORT"]);
    assert_eq!(run(case("launcher_is_out_of_reach")).output.matches("ESRCH").count(), 2);
}

#[test]
fn a_socket_that_the_host_listens_on_refuses_the_guest() {
    let folder = tempfile::tempdir().unwrap();
    let listener = std::os::unix::net::UnixListener::bind(folder.path().join("host")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let output = run(Launch { cwd: Some(folder.path().into()), ..case("host_socket") }).output;
    assert_mentions(&output, &["ECONNREFUSED"]);
    assert!(listener.accept().is_err());
}

#[test]
fn a_terminal_has_a_size_modes_and_live_input() {
    use rustix::{pty, termios};
    let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
    pty::unlockpt(&master).unwrap();
    termios::tcsetwinsize(&master, termios::Winsize { ws_row: 24, ws_col: 77, ws_xpixel: 0, ws_ypixel: 0 })
        .unwrap();
    let name = pty::ptsname(&master, []).unwrap().into_string().unwrap();
    let typist = master.try_clone().unwrap();
    std::thread::spawn(move || {
        while termios::tcgetattr(&typist).unwrap().local_modes.contains(termios::LocalModes::ICANON) {
            std::thread::sleep(Duration::from_millis(10));
        }
        rustix::io::write(&typist, b"A").unwrap();
    });
    let output = run(Launch { stdin: Some(name.into()), ..case("terminal") }).output;
    assert_mentions(&output, &["ws_col = 77", "[VINTR] = 3", "1, 1) = 0", "key = 66"]);
}

#[test]
fn siblings_are_parted_a_quantum_after_another_core_falls_idle() {
    let shares_a_core =
        |quantum_ns| run_on(Platform { quantum_ns, ..machine(2, 2) }, case("siblings")).output;
    assert_eq!([100_000, 1_000_000_000].map(shares_a_core), ["0", "1"]);
}

#[test]
fn a_signal_returns_a_wait_for_a_host_pipe_to_the_caller() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let stdin = Some(format!("/proc/self/fd/{}", reader.as_raw_fd()).into());
    let mut kernel = Kernel::new(machine(1, 1)).unwrap();
    kernel.spawn(&Launch { stdin, stdout: Some("/dev/null".into()), ..case("one_read") }).unwrap();
    signal_hook::flag::register(signal_hook::consts::SIGURG, Default::default()).unwrap();
    let this_thread = std::fs::read_link("/proc/thread-self").unwrap();
    let script =
        format!("while kill -URG {}; do sleep 0.05; done", this_thread.file_name().unwrap().display());
    let mut signaller = std::process::Command::new("sh").args(["-c", &script]).spawn().unwrap();

    kernel.enter(0, None, 0);
    while kernel.running(0).is_some() {
        let trap = kernel.execute(0, u64::MAX).trap;
        kernel.enter(0, trap, 0);
    }
    signaller.kill().and_then(|()| signaller.wait()).unwrap();
    assert_eq!((kernel.idle(1_000_000), kernel.wants_entry(0)), (Idle::Ready, false));
    writer.write_all(&[0; 99]).unwrap();
    assert_eq!(RoundRobin::default().run(&mut kernel), Ending::Exited(0));
}
