//! `run --mix`.

use crate::support::{MODES, Scratch};

#[test]
fn each_program_gets_its_cores_streams_and_statistics() {
    let scratch = Scratch::new();
    scratch.write(
        "mix.toml",
        r#"
        [[program]]
        command = ["./guest", "cpu"]
        cores = [1]
        stdout = "cpu.txt"
        [[program]]
        command = ["sh", "-c", "read line; echo $line $WORD; pwd >&2; exit 3"]
        cores = "2-3"
        env = { WORD = 5 }
        cwd = "/usr"
        stdin = "input.txt"
        stderr = "errors.txt"
        "#,
    );
    for mode in MODES {
        let run = scratch.run(&format!("{mode} --set cpu.threads=2 --mix mix.toml"), &[]);
        assert_eq!((run.output.status.code(), run.printed().as_str()), (Some(3), "line 0 of 0 5\n"));
        assert!(["2\n", "3\n"].contains(&scratch.read("cpu.txt").as_str()));
        assert_eq!(scratch.read("errors.txt"), "/usr\n");
        let programs = [0, 1].map(|program| run.stat(&format!("mix.program{program}.instructions")));
        assert_eq!(programs[0], run.stat("cpu.core1.instructions"));
        assert_eq!(programs[0] + programs[1], run.stat("cpu.instructions"));
        assert!(run.errors().contains("0 guest cpu"), "{}", run.errors());
    }
}

#[test]
fn a_program_is_slower_on_a_little_core() {
    let scratch = Scratch::new();
    let program = |core| format!("[[program]]\ncommand = ['./guest', 'sum', 50000]\ncores = [{core}]\n");
    scratch.write("mix.toml", program(0) + &program(4));
    let run = scratch.run("--machine big-little --mix mix.toml", &[]);
    assert!(run.stat("mix.program0.ipc") > run.stat("mix.program1.ipc"));
    assert!(run.stat("mix.program1.l1d_misses") > 0.0);
    assert!(["IPC", "L1D misses"].iter().all(|column| run.errors().contains(column)), "{}", run.errors());
}

#[test]
fn a_bad_mix_names_its_line_and_touches_no_output() {
    let scratch = Scratch::new();
    scratch.write("kept.txt", "mine");
    for (last_lines, cause) in [
        ("command = ['true']\ncores = [8]", "no core 8"),
        ("command = ['true']\ncores = 2", "[0, 1]"),
        ("command = ['true']\ncores = '3-1'", "0-3,8"),
        ("command = ['true']\ncores = []", "at least one"),
        ("command = ['true']\ncore = [1]", "cores"),
        ("command = ['true']\nstdin = 'absent'", "absent"),
        ("command = ['true']\nstdout = './kept.txt'", "already"),
        ("command = ['true']\nstdout = 'absent/out'", "does not exist"),
        ("\ncommand = ['no-such-program']", "no-such-program"),
        ("\ncommand = 'true'", "list"),
        ("\ncommand = []", "a program"),
    ] {
        scratch.write(
            "mix.toml",
            format!("[[program]]\ncommand = ['true']\nstdout = 'kept.txt'\n[[program]]\n{last_lines}"),
        );
        scratch.refuses("run --mix mix.toml", &["mix.toml:6", cause]);
    }
    scratch.write("mix.toml", "");
    scratch.refuses("run --mix mix.toml", &["mix.toml", "[[program]]"]);
    assert_eq!(scratch.read("kept.txt"), "mine");
}
