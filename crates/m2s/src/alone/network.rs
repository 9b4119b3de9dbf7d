//! One network, under random traffic or its own commands.

use std::collections::{BTreeMap, BTreeSet};

use ergscope_engine::{Clock, EventQueue, Random, Time};
use ergscope_noc::{self as noc, Class, Message};

use super::Checks;
use crate::counts::Counts;
use crate::error::{Error, Warnings};
use crate::files::network::{Network, NodeKind};
use crate::flags::Flags;
use crate::ini::{self, MAX_CYCLE, choose, integer};
use crate::reports::network::{buffer_name, buffers};
use crate::translate;

const DEFAULT_CYCLES: u64 = 1_000_000;
const DEFAULT_RATE: f64 = 0.001;
const SEED: u64 = 1;
const COMMANDS: [&str; 6] =
    ["Send", "Receive", "InBufferCheck", "OutBufferCheck", "NodeCheck", "ExactPosCheck"];

/// A message's node, whether it is in an output (0) or input buffer there, and that buffer's number.
type Position = (usize, usize, usize);

struct Bench<'a> {
    file: &'a Network,
    network: noc::Network,
    clock: Clock,
    /// The node of each endpoint.
    ends: Vec<usize>,
    bytes: u32,
}

enum Command {
    Send {
        from: usize,
        to: usize,
        bytes: u32,
        id: Option<u64>,
    },
    /// What is not given may be anything.
    Check {
        node: usize,
        side: Option<usize>,
        buffer: Option<String>,
        id: u64,
        receives: bool,
    },
}

/// Runs the network as the flags say, until `is_interrupted` at the latest.
pub(crate) fn run(
    file: &Network,
    flags: &Flags,
    is_interrupted: &dyn Fn() -> bool,
    warnings: &mut Warnings,
) -> Result<(Counts, Checks), Error> {
    let mut bench = Bench::new(file, flags, warnings)?;
    let limit =
        flags.counts("net-max-cycles").first().map_or(DEFAULT_CYCLES, |&cycles| cycles.min(MAX_CYCLE));
    let mut checks = Checks::default();
    let follows_commands = flags.is("net-traffic-pattern", "command")
        || !flags.has("net-traffic-pattern") && !file.commands.is_empty();
    let cycles = if follows_commands {
        bench.follow_commands(limit, &mut checks)?
    } else {
        let rate =
            flags.text("net-injection-rate").and_then(|rate| rate.parse().ok()).unwrap_or(DEFAULT_RATE);
        let destinations = bench.destinations(warnings)?;
        bench.inject(&destinations, rate, limit, is_interrupted)
    };
    bench.network.deadlock().inspect(|deadlock| warnings.at(&file.place, deadlock));
    let (prefix, end) = (format!("{}.", file.label), bench.clock.time(cycles));
    Ok((Counts::of(|recorder| bench.network.record(recorder, "noc", &prefix, end)), checks))
}

impl<'a> Bench<'a> {
    fn new(file: &'a Network, flags: &Flags, warnings: &mut Warnings) -> Result<Bench<'a>, Error> {
        let ends: Vec<usize> =
            (0..file.nodes.len()).filter(|&node| file.nodes[node].kind == NodeKind::End).collect();
        let labels: Vec<String> = ends.iter().map(|&node| file.nodes[node].label.clone()).collect();
        let config = translate::network::describe(file, &|_| true, warnings);
        let network = noc::Network::new(&config, &labels).map_err(|error| Error::at(&file.place, error))?;
        network.warnings().iter().for_each(|warning| warnings.at(&file.place, warning));
        let bytes = u32::try_from(flags.limit("net-msg-size").unwrap_or(1)).unwrap_or(u32::MAX);
        Ok(Bench { file, network, clock: Clock::from_mhz(config.frequency_mhz), ends, bytes })
    }

    fn check_size(&self, bytes: u32) -> Result<u32, String> {
        let stores = |node| !self.file.is_bus(node);
        let sizes = self
            .file
            .links
            .iter()
            .flat_map(|link| [(link.from, link.buffers[0]), (link.to, link.buffers[1])]);
        match sizes.filter(|&(node, _)| stores(node)).min_by_key(|&(_, size)| size) {
            Some((node, size)) if size < bytes && !self.file.has_packets => {
                Err(format!("{bytes} bytes do not fit a buffer of {size} at {}", self.file.nodes[node].name))
            }
            _ => Ok(bytes),
        }
    }

    /// For each endpoint, the others that it has a route to.
    fn destinations(&self, warnings: &mut Warnings) -> Result<Vec<Vec<usize>>, Error> {
        self.check_size(self.bytes).map_err(|cause| Error::at("--net-msg-size", cause))?;
        let all = 0..self.ends.len();
        let pairs =
            all.clone().flat_map(|from| all.clone().filter(move |&to| to != from).map(move |to| (from, to)));
        let (routed, unrouted): (Vec<_>, Vec<_>) =
            pairs.partition(|&(from, to)| self.network.has_route(from, to));
        if routed.is_empty() {
            return Err(Error::at(&self.file.place, "no end node has a route to another"));
        }
        if let Some(&(from, to)) = unrouted.first() {
            let [from, to] = [from, to].map(|endpoint| &self.file.nodes[self.ends[endpoint]].name);
            let count = format!("{} of {} pairs of end nodes", unrouted.len(), unrouted.len() + routed.len());
            warnings.at(
                &self.file.place,
                format!("{count} have no route, and are left out; one is {from} to {to}"),
            );
        }
        let mut destinations = vec![Vec::new(); self.ends.len()];
        routed.into_iter().for_each(|(from, to)| destinations[from].push(to));
        Ok(destinations)
    }

    /// Each endpoint sends at exponential gaps, and drops what does not fit its buffer. Returns the cycles run.
    fn inject(
        &mut self,
        destinations: &[Vec<usize>],
        rate: f64,
        limit: u64,
        is_interrupted: &dyn Fn() -> bool,
    ) -> u64 {
        let (mut random, mut senders) = (Random::new(SEED), EventQueue::default());
        let period = self.clock.period().0 as f64;
        let gap = |random: &mut Random| {
            let uniform = (random.below(1 << 53) + 1) as f64 / (1u64 << 53) as f64;
            Time(((libm::log(1.0 / uniform) + f64::MIN_POSITIVE) / rate * period) as u64)
        };
        for from in (0..destinations.len()).filter(|&from| !destinations[from].is_empty()) {
            senders.schedule(gap(&mut random), from);
        }
        while let Some((due, from)) = senders.pop_due(self.clock.time(limit)) {
            let cycle = self.clock.cycle_at(due);
            if is_interrupted() {
                return cycle;
            }
            self.network.advance(self.clock.time(cycle));
            while self.network.pop_delivered().is_some() {}
            let to = destinations[from][random.below(destinations[from].len() as u64) as usize];
            let message = Message { from, to, bytes: self.bytes, class: Class::Request, token: 0 };
            if self.network.has_room(&message) {
                self.network.send(message, self.clock.time(cycle));
            }
            senders.schedule(due + gap(&mut random), from);
        }
        self.network.advance(self.clock.time(limit));
        limit
    }

    fn parse(&self, text: &str) -> Result<(u64, Command), String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let [cycle, name, rest @ ..] = &words[..] else { return Err("write CYCLE COMMAND ARGUMENTS".into()) };
        let endpoint =
            |name| self.file.end_node(name).map(|node| self.ends.partition_point(|&end| end < node));
        let check = |node, side, buffer: Option<&str>, id, receives| -> Result<Command, String> {
            let buffer = buffer.map(str::to_lowercase);
            Ok(Command::Check { node: self.file.node(node)?, side, buffer, id: integer(id)?, receives })
        };
        let command = match (COMMANDS[choose(name, &COMMANDS)?], rest) {
            ("Send", [from, to, numbers @ ..]) if numbers.len() <= 2 => {
                let number = |index| numbers.get(index).map(|word: &&str| integer(word)).transpose();
                let bytes = number(0)?.map_or(self.bytes, |bytes| u32::try_from(bytes).unwrap_or(u32::MAX));
                let (from, to) = (endpoint(from)?, endpoint(to)?);
                self.network.has_route(from, to).then_some(()).ok_or("there is no such route")?;
                Command::Send { from, to, bytes: self.check_size(bytes)?, id: number(1)? }
            }
            ("Receive", [node, id]) => check(node, Some(1), None, id, true)?,
            ("InBufferCheck", [node, id]) => check(node, Some(1), None, id, false)?,
            ("OutBufferCheck", [node, id]) => check(node, Some(0), None, id, false)?,
            ("NodeCheck", [node, id]) => check(node, None, None, id, false)?,
            ("ExactPosCheck", [node, buffer, id]) => check(node, None, Some(buffer), id, false)?,
            (name, _) => return Err(format!("these are not the arguments of {name}")),
        };
        Ok((ini::cycle(cycle)?, command))
    }

    /// A message that has arrived stays in its last buffer for the checks, until one receives it.
    fn follow_commands(&mut self, limit: u64, checks: &mut Checks) -> Result<u64, Error> {
        let parse =
            |entry| Ok((self.parse(ini::Entry::value(entry)).map_err(|cause| entry.error(cause))?, entry));
        let mut commands = self.file.commands.iter().map(parse).collect::<Result<Vec<_>, Error>>()?;
        commands.sort_by_key(|((cycle, _), _)| *cycle);
        let (mut positions, mut arrived, mut sent) = (BTreeMap::new(), BTreeSet::new(), 0);
        let mut last = 0;
        for ((cycle, command), entry) in commands {
            if cycle > limit {
                return Err(entry.error(format!("the run ends in cycle {limit}; raise --net-max-cycles")));
            }
            self.track(cycle, &mut positions, &mut arrived);
            last = cycle;
            match command {
                Command::Send { from, to, bytes, id } => {
                    let message =
                        Message { from, to, bytes, class: Class::Request, token: id.unwrap_or(sent) };
                    self.network.send(message, self.clock.time(cycle));
                    sent += 1;
                }
                Command::Check { node, side, buffer, id, receives } => {
                    let is_expected = |&&(at, own_side, number): &&Position| {
                        let is_buffer =
                            buffer.as_ref().is_none_or(|name| *name == buffer_name(own_side, number));
                        at == node && side.is_none_or(|side| side == own_side) && is_buffer
                    };
                    let passes = positions.get(&id).filter(is_expected).is_some()
                        && (!receives || arrived.remove(&id));
                    checks.add(entry.value(), (!passes).then(|| self.describe(positions.get(&id))));
                    positions.retain(|&other, _| !(passes && receives && other == id));
                }
            }
        }
        Ok(last.max(self.track(limit, &mut positions, &mut arrived)))
    }

    fn describe(&self, position: Option<&Position>) -> String {
        position.map_or("no such message".into(), |&(node, side, number)| {
            format!("it in, or entering, {} of {}", buffer_name(side, number), self.file.nodes[node].name)
        })
    }

    /// Runs until `cycle`, noting where each message is. Returns the last cycle in which any moved.
    fn track(
        &mut self,
        cycle: u64,
        positions: &mut BTreeMap<u64, Position>,
        arrived: &mut BTreeSet<u64>,
    ) -> u64 {
        let (file, buffers, mut last) = (self.file, buffers(self.file), 0);
        loop {
            for stored in self.network.stored() {
                let ends = |link: usize| [file.links[link].from, file.links[link].to];
                let is_it =
                    |link| ends(link).map(|node| file.nodes[node].label.as_str()) == [stored.from, stored.to];
                let link = (0..file.links.len()).find(|&link| is_it(link)).expect("the file has every link");
                let side = usize::from(stored.has_crossed);
                let node = ends(link)[side];
                let number = buffers[node][side]
                    .iter()
                    .position(|own| (own.link, own.channel) == (link, stored.channel));
                positions
                    .insert(stored.token, (node, side, number.expect("the link has a buffer at each end")));
            }
            let next = self.network.next_event();
            if next > self.clock.time(cycle) {
                return last;
            }
            self.network.advance(next);
            last = self.clock.cycle_at(next);
            arrived
                .extend(std::iter::from_fn(|| self.network.pop_delivered()).map(|delivered| delivered.token));
        }
    }
}
