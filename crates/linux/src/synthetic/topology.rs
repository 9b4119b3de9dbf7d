//! `/sys`: cpus, their caches, and the one memory node.

use std::ops::Range;

use super::{Entry, directory, in_tree};
use crate::sched::CpuSet;
use crate::{Cache, CacheKind, Kernel};

impl Kernel {
    pub(super) fn look_up_sys(&self, path: &[&str]) -> Option<Entry> {
        let all = CpuSet::of(self.cpus(), 0..self.cpus());
        let files = [
            ("devices/system/cpu/kernel_max", (self.cpus() - 1).to_string()),
            ("devices/system/cpu/online", all.list()),
            ("devices/system/cpu/possible", all.list()),
            ("devices/system/cpu/present", all.list()),
            ("devices/system/node/node0/cpulist", all.list()),
            ("devices/system/node/node0/cpumap", all.mask()),
            ("devices/system/node/online", "0".into()),
            ("devices/system/node/possible", "0".into()),
            ("kernel/mm/transparent_hugepage/enabled", "always madvise [never]".into()),
        ];
        match (path, in_tree(&files, path)) {
            (["devices", "system", "cpu"], Some(Entry::Directory(names))) => {
                directory(all.iter().map(|cpu| format!("cpu{cpu}")).chain(names))
            }
            (["devices", "system", "cpu", name, rest @ ..], None) => {
                self.look_up_cpu(name.strip_prefix("cpu")?.parse().ok()?, rest)
            }
            (_, entry) => entry,
        }
    }

    fn cpus_of(&self, cores: Range<usize>) -> CpuSet {
        CpuSet::of(self.cpus(), self.platform.cpus_of(cores))
    }

    fn look_up_cpu(&self, cpu: usize, path: &[&str]) -> Option<Entry> {
        let core = *self.platform.core_of_each_cpu().get(cpu)?;
        let caches = &self.platform.caches;
        match *path {
            [] => return directory(["cache", "cpufreq", "online", "topology"]),
            ["cache"] => return directory((0..caches.len()).map(|index| format!("index{index}"))),
            ["cache", name, ref rest @ ..] => {
                let index: usize = name.strip_prefix("index")?.parse().ok()?;
                return in_tree(&self.cache_files(caches.get(index)?, core), rest);
            }
            _ => {}
        }
        let (siblings, package) = (self.cpus_of(core..core + 1), self.cpus_of(0..self.platform.cores.len()));
        let khz = (self.platform.cores[core].mhz * 1000).to_string();
        let files = [
            ("cpufreq/cpuinfo_max_freq", khz.clone()),
            ("cpufreq/cpuinfo_min_freq", khz.clone()),
            ("cpufreq/scaling_cur_freq", khz),
            ("online", "1".into()),
            ("topology/core_cpus", siblings.mask()),
            ("topology/core_cpus_list", siblings.list()),
            ("topology/core_id", core.to_string()),
            ("topology/core_siblings", package.mask()),
            ("topology/core_siblings_list", package.list()),
            ("topology/package_cpus", package.mask()),
            ("topology/package_cpus_list", package.list()),
            ("topology/physical_package_id", "0".into()),
            ("topology/thread_siblings", siblings.mask()),
            ("topology/thread_siblings_list", siblings.list()),
        ];
        in_tree(&files, path)
    }

    fn cache_files(&self, cache: &Cache, core: usize) -> [(&'static str, String); 10] {
        let id = core / cache.cores;
        let sharers = self.cpus_of(id * cache.cores..(id + 1) * cache.cores);
        let kind = match cache.kind {
            CacheKind::Data => "Data",
            CacheKind::Instruction => "Instruction",
            CacheKind::Unified => "Unified",
        };
        [
            ("coherency_line_size", cache.block.to_string()),
            ("id", id.to_string()),
            ("level", cache.level.to_string()),
            ("number_of_sets", (cache.size / u64::from(cache.ways) / u64::from(cache.block)).to_string()),
            ("physical_line_partition", "1".into()),
            ("shared_cpu_list", sharers.list()),
            ("shared_cpu_map", sharers.mask()),
            ("size", format!("{}K", cache.size >> 10)),
            ("type", kind.into()),
            ("ways_of_associativity", cache.ways.to_string()),
        ]
    }
}
