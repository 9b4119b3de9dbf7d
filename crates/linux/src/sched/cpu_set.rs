//! Sets of cpus.

/// A bit for each cpu. Sets that meet in one operation are made for the same number of cpus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CpuSet(Box<[u64]>);

impl CpuSet {
    /// The given cpus, of a machine that has `cpus`. Others are left out.
    pub(crate) fn of(cpus: usize, members: impl IntoIterator<Item = usize>) -> CpuSet {
        let mut set = CpuSet(vec![0; cpus.div_ceil(64)].into());
        members.into_iter().filter(|&cpu| cpu < cpus).for_each(|cpu| set.set(cpu, true));
        set
    }

    pub(crate) fn set(&mut self, cpu: usize, member: bool) {
        let word = &mut self.0[cpu / 64];
        *word = *word & !(1 << (cpu % 64)) | u64::from(member) << (cpu % 64);
    }

    pub(crate) fn contains(&self, cpu: usize) -> bool {
        self.0[cpu / 64] >> (cpu % 64) & 1 != 0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// The lowest cpu that is in both sets.
    pub(crate) fn first_shared(&self, other: &CpuSet) -> Option<usize> {
        let shared = self.0.iter().zip(&other.0).map(|(ours, theirs)| ours & theirs);
        let (index, word) = shared.enumerate().find(|&(_, word)| word != 0)?;
        Some(index * 64 + word.trailing_zeros() as usize)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let nonzero = |rest: u64| (rest != 0).then_some(rest);
            let rests = std::iter::successors(nonzero(word), move |&rest| nonzero(rest & (rest - 1)));
            rests.map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.0
    }

    /// As sysfs writes it: `0-3,8`.
    pub(crate) fn list(&self) -> String {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for cpu in self.iter() {
            match runs.last_mut() {
                Some((_, last)) if *last + 1 == cpu => *last = cpu,
                _ => runs.push((cpu, cpu)),
            }
        }
        let text =
            |&(first, last)| if first == last { format!("{first}") } else { format!("{first}-{last}") };
        runs.iter().map(text).collect::<Vec<_>>().join(",")
    }

    /// As sysfs writes it: hexadecimal, in groups of 32 bits.
    pub(crate) fn mask(&self) -> String {
        let halves = self.0.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
        halves.rev().map(|half| format!("{half:08x}")).collect::<Vec<_>>().join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_prints_as_sysfs_does() {
        let set = CpuSet::of(70, [0, 1, 2, 8, 64, 65, 99]);
        assert_eq!(set.list(), "0-2,8,64-65");
        assert_eq!(set.mask(), "00000000,00000003,00000000,00000107");
        assert_eq!(set.first_shared(&CpuSet::of(70, [3, 65])), Some(65));
    }
}
