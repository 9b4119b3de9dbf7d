//! The `[Commands]` of a memory file.

use crate::Desk;
use crate::samples::{COMMANDS, FILES, MACHINE, MEMORY};

fn desk(commands: &str) -> Desk {
    let desk = Desk::with(&FILES);
    desk.write("mem.ini", [MEMORY, commands].concat());
    desk
}

#[test]
fn accesses_leave_the_states_of_the_protocol() {
    let mut desk = desk(COMMANDS);
    let result = desk.run(&format!("{MACHINE} --mem-report @mem.txt"));
    assert_eq!((result, desk.said.matches("- passed").count()), (Ok(()), 9), "{}", desk.said);
    assert_eq!(desk.warnings, [""; 0]);
    assert_eq!(["Reads", "WriteMisses"].map(|key| desk.value("mem.txt", "[ right ]", key)), [1.0, 1.0]);
}

#[test]
fn a_failed_check_says_what_it_found_and_fails_the_run() {
    for (good, bad, found) in [
        ("0x1020 O", "0x1020 M", "0x1020 O"),
        ("1 left right", "1 right", "left right"),
        ("7 0 gpu-l2", "7 0 None", "gpu-l2"),
        ("odd 0 7 0x40", "odd 0 6 0x40", "0x0 I"),
        ("Out 72", "Out 8", "72 bytes"),
    ] {
        let mut desk = desk(&COMMANDS.replace(good, bad));
        desk.refuses(MACHINE, &["1 of the checks"]);
        assert!(desk.said.contains(&format!("- failed\n\tfound {found}\n")), "{}", desk.said);
    }
}

#[test]
fn every_eviction_is_a_message_that_is_acknowledged() {
    // Three requests of 8 bytes go out, and three replies with 32 bytes of data come in.
    for (first, eviction) in [("Load", 8), ("Store", 8 + 32)] {
        let mut desk = desk(&format!(
            "[Commands]
             Command[0] = Access left 1 {first} 0x0
             Command[1] = Access left 500 Load 0x40
             Command[2] = Access left 1000 Load 0x80
             Command[3] = CheckLink left Low Out {}
             Command[4] = CheckLink left Low In {}",
            3 * 8 + eviction,
            3 * 40 + 8
        ));
        assert_eq!((desk.run(MACHINE), desk.said.matches("- passed").count()), (Ok(()), 2), "{}", desk.said);
    }
}

#[test]
fn a_block_cannot_be_set_where_no_access_would_find_it() {
    desk(&COMMANDS.replace("left 1 0 0x1020 M", "left 0 0 0x1020 M"))
        .refuses(MACHINE, &["mem.ini:59", "another set"]);
}
