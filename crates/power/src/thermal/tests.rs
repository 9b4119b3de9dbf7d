use ergscope_engine::Random;

use super::network::Network;
use super::*;

const AMBIENT: f64 = 300.0;

fn random_die(random: &mut Random) -> (Die, Vec<f64>) {
    let count = 1 + random.below(12);
    let tile = |index| Tile::Block(format!("b{index}"), (1 + random.below(20)) as f64 * 1e-6);
    let floorplan = Floorplan::generate(&(0..count).map(tile).collect::<Vec<_>>());
    let watts = (0..count).map(|_| 1.0 + random.below(8) as f64).collect();
    (Die::new(floorplan, &Package::HOTSPOT, AMBIENT).unwrap(), watts)
}

fn rises(die: &Die) -> Vec<f64> {
    let rise = |line: &str| line.split('\t').nth(1).unwrap().parse::<f64>().unwrap() - AMBIENT;
    die.to_steady(9).lines().map(rise).collect()
}

fn assert_near(got: &[f64], wanted: &[f64], kelvin: f64) {
    assert!(got.iter().zip(wanted).all(|(a, b)| (a - b).abs() < kelvin), "{got:?}\n{wanted:?}");
}

#[test]
fn a_step_agrees_with_many_small_euler_steps() {
    let mut random = Random::new(1);
    for _ in 0..5 {
        let (mut die, watts) = random_die(&mut random);
        let network = Network::new(die.floorplan(), &Package::HOTSPOT);
        let mut rise = vec![0.0; network.capacity.len()];
        for _ in 0..10_000 {
            let mut gain: Vec<f64> = rise.iter().zip(&network.to_air).map(|(rise, g)| -rise * g).collect();
            gain.iter_mut().zip(&watts).for_each(|(gain, watts)| *gain += watts);
            for &(a, b, conductance) in &network.links {
                gain[a] += conductance * (rise[b] - rise[a]);
                gain[b] += conductance * (rise[a] - rise[b]);
            }
            (0..rise.len()).for_each(|node| rise[node] += 1e-7 * gain[node] / network.capacity[node]);
        }
        die.advance(&watts, 1e-3);
        assert_near(&rises(&die), &rise, 5e-3);
    }
}

#[test]
fn one_long_step_is_many_short_ones_and_ends_in_the_steady_state() {
    let (mut whole, watts) = random_die(&mut Random::new(2));
    let (mut pieces, mut steady) = (whole.clone(), whole.clone());
    whole.advance(&watts, 1.0);
    (0..100).for_each(|_| pieces.advance(&watts, 0.01));
    assert_near(&rises(&whole), &rises(&pieces), 1e-5);
    (0..3).for_each(|_| whole.advance(&watts, 50.0));
    steady.settle(&watts);
    assert_near(&rises(&whole), &rises(&steady), 1e-5);
}

#[test]
fn in_the_steady_state_all_heat_leaves_for_the_air() {
    let mut random = Random::new(3);
    for _ in 0..20 {
        let (mut die, watts) = random_die(&mut random);
        die.advance(&watts, 36_000.0);
        let to_air = Network::new(die.floorplan(), &Package::HOTSPOT).to_air;
        let lost: f64 = rises(&die).iter().zip(to_air).map(|(rise, g)| rise * g).sum();
        assert_near(&[lost], &[watts.iter().sum()], 1e-4);
    }
}

#[test]
fn a_generated_floorplan_and_its_state_read_back() {
    let (mut die, watts) = random_die(&mut Random::new(4));
    die.settle(&watts);
    let floorplan = Floorplan::from_flp(&die.floorplan().to_flp()).unwrap();
    let mut copy = Die::new(floorplan, &Package::HOTSPOT, AMBIENT).unwrap();
    copy.restore(&die.to_steady(4).to_uppercase().replace('\n', " \r\n")).unwrap();
    copy.advance(&watts, 0.1);
    assert_near(&rises(&copy), &rises(&die), 1e-3);
}

#[test]
fn bad_files_are_refused_with_their_line() {
    let error = |text| Floorplan::from_flp(text).unwrap_err().to_string();
    assert_eq!(error("a .01 .01 0 0\n\nb .01 .01 .005 0"), "line 3: \"b\" overlaps \"a\"");
    assert!(error("a nan .01 0 0").starts_with("line 1: a side in metres must be"));
    let floorplan = Floorplan::from_flp("a .01 .01 0 0\nb .01 .01 .01 0").unwrap();
    let error = |text| PowerTrace::parse(text, &floorplan).unwrap_err().to_string();
    assert_eq!(error("a\n1"), "nothing is given for \"b\"");
    assert_eq!(error("b a\n1 2\n3"), "line 3: 1 values for 2 blocks");
    assert_eq!(PowerTrace::parse("B a\r\n1 2,5\r\n", &floorplan).unwrap().rows, [[2.5, 1.0]]);
    assert!(PackageFile::parse("-model_type grid").is_err());
}
