//! `pack` and `unpack` lose nothing, whatever happens, and other commands read packed files.

use std::collections::BTreeMap;
use std::fs::{self, File, FileTimes, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{XattrFlags, getxattr, setxattr};
use rustix::process::geteuid;

use crate::support::{ERGSCOPE, Scratch, text};

const MAGIC: &[u8] = b"\x1f\x5d\x89";
const CODECS: [(&str, u8); 6] = [("zstd", 6), ("gz", 2), ("bz2", 1), ("lzma", 4), ("lzo", 3), ("null", 0)];
const NOBODY: u32 = 65534;

/// Makes `tree`: a file with three names in two folders, and another with attributes of every kind.
fn small_tree(scratch: &Scratch) {
    fs::create_dir_all(scratch.path("tree/deep")).unwrap();
    scratch.write("tree/linked", "thrice ".repeat(900));
    for name in ["tree/twin", "tree/deep/triplet"] {
        fs::hard_link(scratch.path("tree/linked"), scratch.path(name)).unwrap();
    }
    let marked = scratch.path("tree/deep/marked");
    fs::copy(scratch.path("input.txt"), &marked).unwrap();
    // Not every file system has attributes, and only root may give a file away.
    let _ = setxattr(&marked, "user.origin", b"run 7", XattrFlags::empty());
    let _ = chown(&marked, Some(NOBODY), Some(NOBODY));
    fs::set_permissions(&marked, Permissions::from_mode(0o4550)).unwrap();
    let time = SystemTime::UNIX_EPOCH + Duration::new(1_000_000_000, 123_456_789);
    File::open(&marked).unwrap().set_times(FileTimes::new().set_modified(time)).unwrap();
}

fn paths_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.symlink_metadata().unwrap().is_dir() { paths_under(&path) } else { vec![path] },
        )
        .collect()
}

/// Each file's attributes, and its content as `read` gives it.
fn state(scratch: &Scratch, read: fn(&Path) -> Vec<u8>) -> BTreeMap<PathBuf, (String, Vec<u8>)> {
    let facts = |path: PathBuf| {
        let found = path.symlink_metadata().unwrap();
        let mut origin = [0; 8];
        let _ = getxattr(&path, "user.origin", &mut origin[..]);
        let attributes =
            format!("{:?}", (found.mode(), found.uid(), found.gid(), found.modified().unwrap(), origin));
        let content = if found.is_file() { read(&path) } else { Vec::new() };
        (path, (attributes, content))
    };
    paths_under(&scratch.path("tree")).into_iter().map(facts).collect()
}

fn stored(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap()
}

fn original(path: &Path) -> Vec<u8> {
    ergscope_pack::read(path).unwrap_or_default()
}

fn has_its_links(scratch: &Scratch) -> bool {
    ["tree/linked", "tree/twin", "tree/deep/triplet"]
        .iter()
        .all(|name| scratch.path(name).metadata().unwrap().nlink() == 3)
}

#[test]
fn a_tree_comes_back_whole_through_every_codec() {
    let scratch = Scratch::new();
    small_tree(&scratch);
    scratch.write("tree/empty", "");
    scratch.write("tree/two-blocks", "0123456789abcde\n".repeat(33_000));
    for number in [0, 2, 3, 9] {
        scratch.write(
            &format!("tree/magic{number}"),
            [MAGIC, &[number], b"plain text, and more of it"].concat(),
        );
    }
    let untouched = ["tree/a.GZ", "tree/._fCdedup_db", "input.txt"];
    untouched.iter().for_each(|name| scratch.write(name, "as it was"));
    symlink("../input.txt", scratch.path("tree/link")).unwrap();
    symlink("..", scratch.path("tree/up")).unwrap();
    let folder_time = || scratch.path("tree/deep").metadata().unwrap().modified().unwrap();
    let (before, time) = (state(&scratch, stored), folder_time());

    for (codec, number) in CODECS {
        scratch.prints(&format!("pack --codec {codec} tree tree/deep ./tree/twin tree/up/"));
        assert!(
            stored(&scratch.path("tree/twin"))
                .starts_with(&[MAGIC, &[number], &6300u64.to_le_bytes()].concat())
        );
        assert!(state(&scratch, original) == before && has_its_links(&scratch), "{codec}");
        assert!(untouched.iter().all(|name| scratch.read(name) == "as it was"));
    }
    scratch.prints("unpack tree");
    assert!(state(&scratch, stored) == before && has_its_links(&scratch));
    assert_eq!(folder_time(), time);
}

#[test]
fn the_stock_tools_read_our_streams_and_we_read_theirs() {
    let scratch = Scratch::new();
    let input = scratch.read("input.txt");
    for (codec, number, tool) in
        [("gz", 2, "gzip"), ("bz2", 1, "bzip2"), ("lzma", 4, "xz"), ("lzma", 4, "xz -F lzma")]
    {
        scratch.write("ours", &input);
        scratch.prints(&format!("pack --codec {codec} ours"));
        let shell = |script: String| scratch.command("sh").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(text(&shell(format!("tail -c +13 ours | {} -d", tool.split(' ').next().unwrap()))), input);
        let stream = shell(format!("{tool} < input.txt"));
        scratch.write("theirs", [MAGIC, &[number], &(input.len() as u64).to_le_bytes(), &stream].concat());
        scratch.prints("unpack theirs");
        assert_eq!(scratch.read("theirs"), input);
    }
}

#[test]
fn a_damaged_file_is_refused_by_unpack_and_is_plain_data_to_pack() {
    let scratch = Scratch::new();
    for (codec, _) in CODECS {
        scratch.write("whole", scratch.read("input.txt"));
        scratch.prints(&format!("pack --codec {codec} whole"));
        let whole = stored(&scratch.path("whole"));
        let with = |place: usize, byte: u8| [&whole[..place], &[byte], &whole[place + 1..]].concat();
        let mut damaged = vec![
            (whole[..7].to_vec(), "cut"),
            (whole[..whole.len() - 1].to_vec(), "cut"),
            ([&whole[..], b"more"].concat(), "corrupt"),
            (with(3, 5), "no codec 5"),
            (with(5, 0), "expands past"),
            (with(11, 0x40), "of its stated"),
        ];
        // The others have no checksum.
        if !["lzo", "null"].contains(&codec) {
            damaged.push((with(200, !whole[200]), "corrupt"));
        }
        for (bytes, cause) in damaged {
            scratch.write("damaged", &bytes);
            scratch.refuses("unpack damaged", &["damaged", cause]);
            assert_eq!(stored(&scratch.path("damaged")), bytes);
            scratch.prints("pack damaged");
            scratch.prints("unpack damaged");
            assert_eq!(stored(&scratch.path("damaged")), bytes);
        }
    }
}

/// Lets strace bring `fault` upon each call, in turn, of each system call that changes something.
fn survives_at_every_step(fault: &str) {
    const CALLS: [&str; 8] =
        ["write", "fchown", "fsetxattr", "fchmod", "utimensat", "fsync", "linkat", "/^rename"];
    let scratch = Scratch::new();
    small_tree(&scratch);
    let before = state(&scratch, stored);
    let mut faults = 0;
    for (start, command) in [("unpack", "pack"), ("pack", "unpack"), ("pack", "pack -c gz")] {
        // Converting differs from packing only in what it writes, and in what the next run must compare.
        for call in
            CALLS.into_iter().filter(|call| !command.ends_with("gz") || ["write", "/^rename"].contains(call))
        {
            for turn in 1.. {
                scratch.prints(&format!("{start} tree"));
                let mut strace = scratch.command("strace");
                strace.args([
                    "-o",
                    "calls",
                    "-e",
                    &format!("trace={call}"),
                    "-e",
                    &format!("inject={call}:{fault}:when={turn}"),
                ]);
                let output =
                    strace.arg(ERGSCOPE).args(command.split(' ')).args(["-j1", "tree"]).output().unwrap();
                let (calls, step) =
                    (scratch.read("calls"), format!("{command}, {call} {turn}: {}", text(&output.stderr)));
                if !calls.contains("INJECTED") && !calls.contains("killed by") {
                    assert!(output.status.success(), "{step}");
                    break;
                }
                faults += 1;
                let now = state(&scratch, original);
                assert!(before.iter().all(|(path, facts)| now.get(path) == Some(facts)), "{step}");
                let is_done = |path: &PathBuf| stored(path).starts_with(MAGIC) == (command != "unpack");
                assert!(!output.status.success() || before.keys().all(is_done), "{step}");
                scratch.prints("unpack tree");
                assert!(state(&scratch, stored) == before && has_its_links(&scratch), "{step}");
            }
        }
    }
    assert!(faults > 40, "{faults}");
}

#[test]
fn a_kill_at_any_step_loses_nothing() {
    survives_at_every_step("signal=KILL");
}

#[test]
fn a_failure_at_any_step_loses_nothing() {
    survives_at_every_step("error=ENOSPC");
}

#[test]
fn a_write_that_is_silently_lost_is_noticed() {
    let scratch = Scratch::new();
    let before = scratch.read("input.txt");
    let inject = ["-o", "calls", "-e", "inject=write:retval=5:when=1", ERGSCOPE, "pack", "input.txt"];
    assert_eq!(scratch.command("strace").args(inject).output().unwrap().status.code(), Some(125));
    assert_eq!(scratch.read("input.txt"), before);
}

#[test]
fn a_link_that_changed_after_a_kill_keeps_its_new_content() {
    let scratch = Scratch::new();
    small_tree(&scratch);
    fs::remove_file(scratch.path("tree/deep/marked")).unwrap();
    let inject = ["-o", "calls", "-e", "inject=/^rename:signal=KILL:when=2", ERGSCOPE, "pack", "tree"];
    assert!(!scratch.command("strace").args(inject).output().unwrap().status.success());
    let (triplet, newer) = (scratch.path("tree/deep/triplet"), "THRICE ".repeat(900));
    let time = triplet.metadata().unwrap().modified().unwrap();
    fs::write(&triplet, &newer).unwrap();
    File::open(&triplet).unwrap().set_modified(time).unwrap();
    scratch.prints("unpack tree");
    assert_eq!((scratch.read("tree/deep/triplet"), paths_under(&scratch.path("tree")).len()), (newer, 3));
}

#[test]
fn a_file_that_cannot_be_replaced_safely_is_left_alone() {
    let scratch = Scratch::new();
    small_tree(&scratch);
    let before = state(&scratch, stored);
    let _writer = File::options().append(true).open(scratch.path("input.txt")).unwrap();
    let output = scratch.ergscope("pack tree/linked tree/twin input.txt").output().unwrap();
    let warnings = text(&output.stderr);
    assert!(output.status.success() && warnings.contains("hard link outside"), "{warnings}");
    assert!(warnings.contains("input.txt: a process has it open for writing"), "{warnings}");
    assert!(state(&scratch, stored) == before && scratch.read("input.txt").starts_with("line"));
    scratch.refuses("pack missing", &["missing", "No such file"]);
}

#[test]
fn a_read_only_folder_is_reported_and_the_rest_is_packed() {
    let scratch = Scratch::new();
    for folder in ["open", "shut"] {
        fs::create_dir(scratch.path(folder)).unwrap();
        scratch.write(&format!("{folder}/file"), "text");
    }
    // Root writes anywhere, so it hands the files to another user, with a binary that this user can reach.
    let mut command = scratch.command(ERGSCOPE);
    if geteuid().is_root() {
        [".", "open", "shut", "open/file", "shut/file"]
            .iter()
            .for_each(|name| chown(scratch.path(name), Some(NOBODY), Some(NOBODY)).unwrap());
        assert!(scratch.command("cp").args([ERGSCOPE, "ergscope"]).status().unwrap().success());
        command = scratch.command("./ergscope");
        command.uid(NOBODY).gid(NOBODY);
    }
    let set_mode = |mode| fs::set_permissions(scratch.path("shut"), Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    let output = command.args(["pack", "open", "shut"]).output().unwrap();
    set_mode(0o755);
    assert!(
        text(&output.stderr).contains("shut/file: cannot write in its folder"),
        "{}",
        text(&output.stderr)
    );
    assert!(!output.status.success() && scratch.read("shut/file") == "text");
    assert!(stored(&scratch.path("open/file")).starts_with(MAGIC));
}

#[test]
fn commands_read_packed_files_as_they_are() {
    let scratch = Scratch::new();
    scratch.run("--max-instructions 20k", &["true"]);
    scratch.write("requests", "0x40 READ 0\n0x8000 WRITE 9\n");
    scratch.write("mix.toml", "[[program]]\ncommand = [\"true\"]\n");
    fs::copy("/bin/true", scratch.path("code")).unwrap();
    let commands = [
        "report out0",
        "diff out0 out0",
        "machines out0/machine.toml",
        "dram --json requests",
        "disasm code",
        "plot out0 ipc -o ipc.svg",
    ];
    let answers = || (commands.map(|command| scratch.prints(command)), scratch.read("ipc.svg"));
    let before = answers();
    scratch.prints("pack out0 requests mix.toml code");
    assert!(answers() == before);
    scratch.prints("run --force -o out0 -m out0/machine.toml --mode functional --mix mix.toml");
}
