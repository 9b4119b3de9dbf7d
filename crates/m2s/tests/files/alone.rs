//! A network or a DRAM on its own.

use crate::Desk;
use crate::samples::{DRAM, FILES, NETWORK, ROUTES};

const NET: &str = "--net-config @net.ini --net-sim STAR --net-report @net.txt";
const DRAM_SIM: &str = "--dram-config @dram.ini --dram-sim main --dram-report @dram.txt";

#[test]
fn random_traffic_has_its_rate_and_leaves_out_pairs_without_a_route() {
    let mut desk = Desk::with(&FILES);
    desk.run(&format!(
        "{NET} --net-injection-rate 0.02 --net-max-cycles 50K --net-msg-size 8 --net-visual @net.dot"
    ))
    .unwrap();
    assert!(matches!(&desk.warnings[..], [only] if only.contains("6 of 12 pairs")));
    let value = |section, key| desk.value("net.txt", section, key);
    let transfers = value("General", "Transfers");
    assert!((2800.0..3200.0).contains(&transfers), "{transfers}");
    assert_eq!(
        ["Node.a", "Node.b", "Node.c"].map(|node| value(node, "ReceivedMessages")).iter().sum::<f64>(),
        transfers
    );
    assert!((4.0..4.1).contains(&value("General", "AverageLatency")));
    assert!(value("Node.rail", "bp_0.TransferredMessages") > 500.0);
    assert!(desk.read("net.dot").contains("label=\"rail\""));
    desk.refuses(&format!("{NET} --net-msg-size 200"), &["200 bytes do not fit"]);
}

#[test]
fn an_overloaded_network_carries_no_more_than_its_links() {
    let mut desk = Desk::with(&FILES);
    desk.run(&format!("{NET} --net-injection-rate 1 --net-max-cycles 2000 --net-msg-size 32")).unwrap();
    assert!((300.0..=500.0).contains(&desk.value("net.txt", "Node.b", "ReceivedMessages")));
    assert!((0.7..=1.0).contains(&desk.value("net.txt", "Node.b", "out_buf_0.Utilization")));
}

#[test]
fn commands_follow_a_message_along_its_given_route() {
    let mut desk = Desk::with(&[("net.ini", &[NETWORK, ROUTES].concat())]);
    assert_eq!((desk.run(NET), desk.said.matches("- passed").count()), (Ok(()), 5), "{}", desk.said);
    assert!(matches!(&desk.warnings[..], [only] if only.contains("route to d loops or stops short")));
    assert_eq!(desk.value("net.txt", "General", "AverageLatency"), 13.0);
    desk.write("net.ini", [NETWORK, &ROUTES.replace("14 Receive", "13 Receive")].concat());
    desk.refuses(NET, &["1 of the checks"]);
}

#[test]
fn dram_requests_take_their_timings() {
    let mut desk = Desk::with(&FILES);
    desk.run(DRAM_SIM).unwrap();
    assert_eq!(desk.warnings, [""; 0]);
    let value = |section, key| desk.value("dram.txt", section, key);
    assert_eq!(
        ["Reads", "Writes", "RowHits", "Activates"].map(|key| value("main", key)),
        [3.0, 1.0, 1.0, 3.0]
    );
    // The second controller inherits tCAS. A read takes tRCD, tCAS and a burst, and a cycle or two in queues.
    assert!((34.0..=36.0).contains(&value("high", "AverageReadLatency")));
    assert_eq!(value("high", "AverageReadLatency") - value("low", "AverageReadLatency"), 5.0);

    desk.run(&format!("{DRAM_SIM} --dram-max-cycles 110")).unwrap();
    assert!(matches!(&desk.warnings[..], [only] if only.contains("3 requests unanswered")));
    desk.write("dram.ini", DRAM.replace("0x8000040", "0x10000000"));
    desk.refuses(DRAM_SIM, &["dram.ini:11", "beyond the last controller"]);
}
