//! A real Slurm cluster of two nodes on loopback, with a munge key and socket of its own.

use std::fs::{self, Permissions};
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use crate::support::text;
use crate::sweep::wait_until;

/// Small, so that a few runs need several arrays.
pub(crate) const MAX_ARRAY_SIZE: usize = 3;

pub(crate) struct Cluster {
    daemons: Vec<Child>,
    folder: TempDir,
}

impl Cluster {
    /// Another process may take a port before a daemon does. That daemon then exits, and the start is repeated.
    pub(crate) fn start() -> Cluster {
        (0..5).find_map(|_| Cluster::try_start()).expect("Slurm starts")
    }

    fn try_start() -> Option<Cluster> {
        let mut cluster = Cluster { daemons: Vec::new(), folder: tempfile::tempdir().unwrap() };
        let mut key = [0; 128];
        fs::File::open("/dev/urandom").unwrap().read_exact(&mut key).unwrap();
        fs::write(cluster.path("munge.key"), key).unwrap();
        fs::set_permissions(cluster.path("munge.key"), Permissions::from_mode(0o600)).unwrap();
        fs::write(cluster.configuration(), cluster.settings()).unwrap();

        let files = [("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed")];
        let files = files
            .map(|(flag, ending)| format!("--{flag}={}", cluster.path(&format!("munge.{ending}")).display()));
        cluster.spawn(
            "munged",
            &[&["--foreground", "--force"], &files.each_ref().map(String::as_str)[..]].concat(),
        );
        wait_until(|| cluster.path("munge.socket").exists() || cluster.has_lost_a_daemon());
        cluster.spawn("slurmctld", &["-D"]);
        wait_until(|| cluster.ask("scontrol ping").contains("is UP") || cluster.has_lost_a_daemon());
        for node in ["n1", "n2"] {
            cluster.spawn("slurmd", &["-D", "-N", node]);
        }
        wait_until(|| {
            cluster.ask("sinfo -h -p main -o %D,%T").trim() == "2,idle" || cluster.has_lost_a_daemon()
        });
        if cluster.has_lost_a_daemon() {
            cluster.show_logs();
            return None;
        }
        Some(cluster)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The value for `SLURM_CONF`.
    pub(crate) fn configuration(&self) -> PathBuf {
        self.path("slurm.conf")
    }

    fn settings(&self) -> String {
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        // Slurm listens either everywhere or at the address of the host's name.
        let own = (host.trim(), 0).to_socket_addrs().ok().and_then(|mut found| found.find(|at| at.is_ipv4()));
        let own = own.map(|at| at.ip()).filter(IpAddr::is_loopback);
        let narrow = if own.is_some() { "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny" } else { "" };
        let address = own.unwrap_or(Ipv4Addr::LOCALHOST.into());
        let listeners = [(); 3].map(|()| TcpListener::bind((address, 0)).unwrap());
        let [controller, first, second] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let user = text(&Command::new("id").arg("-un").output().unwrap().stdout);
        let (folder, user) = (self.folder.path().display(), user.trim());
        format!(
            "ClusterName=test
            SlurmctldHost=localhost({address})
            SlurmctldPort={controller}
            {narrow}
            SlurmUser={user}
            SlurmdUser={user}
            AuthInfo=socket={folder}/munge.socket
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool-%n
            SlurmctldPidFile={folder}/controller.pid
            SlurmdPidFile={folder}/%n.pid
            SlurmctldLogFile={folder}/controller.log
            SlurmdLogFile={folder}/%n.log
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SlurmdParameters=config_overrides
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU_Memory
            DefMemPerCPU=100
            SchedulerType=sched/builtin
            SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
            PreemptType=preempt/partition_prio
            PreemptMode=CANCEL
            MaxArraySize={MAX_ARRAY_SIZE}
            MessageTimeout=60
            KillWait=5
            ReturnToService=2
            NodeName=n1 NodeHostname=localhost NodeAddr={address} Port={first} CPUs=1 RealMemory=4096
            NodeName=n2 NodeHostname=localhost NodeAddr={address} Port={second} CPUs=1 RealMemory=4096
            PartitionName=main Nodes=n1,n2 Default=YES
            PartitionName=other Nodes=n1,n2
            PartitionName=urgent Nodes=n1,n2 PriorityTier=2
            "
        )
    }

    /// With `setpriv`, a daemon ends even if the test is killed.
    fn spawn(&mut self, daemon: &str, arguments: &[&str]) {
        let log = fs::File::create(self.path(&format!("daemon{}.log", self.daemons.len()))).unwrap();
        let mut command = self.command("setpriv");
        command
            .args(["--pdeathsig", "KILL", daemon])
            .args(arguments)
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        self.daemons.push(command.spawn().unwrap());
    }

    fn has_lost_a_daemon(&mut self) -> bool {
        self.daemons.iter_mut().any(|daemon| daemon.try_wait().unwrap().is_some())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", format!("{}:/usr/sbin", env::var("PATH").unwrap()))
            .env("SLURM_CONF", self.configuration());
        command
    }

    /// What one of Slurm's commands prints. Its arguments hold no spaces.
    pub(crate) fn ask(&self, line: &str) -> String {
        let words: Vec<&str> = line.split(' ').collect();
        text(&self.command(words[0]).args(&words[1..]).output().unwrap().stdout)
    }

    fn show_logs(&self) {
        for number in 0..self.daemons.len() {
            eprintln!(
                "{}",
                fs::read_to_string(self.path(&format!("daemon{number}.log"))).unwrap_or_default()
            );
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            self.show_logs();
        }
        // A job would outlive its node's daemon.
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.has_lost_a_daemon() && !self.ask("squeue -h").is_empty() && Instant::now() < deadline {
            self.ask("scancel --me");
            thread::sleep(Duration::from_millis(200));
        }
        for daemon in self.daemons.iter_mut().rev() {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}
