//! The names under which caches, memories and networks are recorded.

use super::Timing;
use crate::graph::Node;
use crate::system::Rename;

/// A component and a unit.
type Name = (String, String);

/// The names of one memory system's parts among the statistics. Making them costs more than a snapshot does.
#[derive(Clone, Debug)]
pub struct Names {
    pub(super) protocol: String,
    pub(super) nodes: Vec<NodeNames>,
    pub(super) networks: Vec<Name>,
}

#[derive(Clone, Debug)]
pub(super) struct NodeNames {
    pub(super) own: Name,
    /// That of a memory's DRAM.
    pub(super) dram: Name,
}

impl Timing {
    pub(crate) fn names(&self, rename: Rename) -> Names {
        let only_memory = self.memories.iter().flatten().count() == 1;
        let names = |node: &Node| NodeNames {
            own: rename(format!("mem.{}", node.name), node.unit.clone()),
            dram: match node.is_memory() {
                true => rename("dram".into(), if only_memory { String::new() } else { node.label() + "." }),
                false => Name::default(),
            },
        };
        Names {
            protocol: rename("mem".into(), String::new()).0,
            nodes: self.hierarchy.nodes.iter().map(names).collect(),
            networks: self
                .networks()
                .iter()
                .map(|named| rename("noc".into(), format!("{}.", named.name)))
                .collect(),
        }
    }
}
