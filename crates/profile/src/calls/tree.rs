//! The tree of call chains, in bounded memory, for flame graphs.

use rustc_hash::FxHashMap;

use crate::symbols::FunctionId;

const MOST_NODES: usize = 100_000;
const DEEPEST: u32 = 200;

pub(crate) type NodeId = u32;

pub(crate) struct Node {
    pub(crate) parent: NodeId,
    pub(crate) function: FunctionId,
    depth: u32,
    /// The child that was last asked for, which spares most calls a hash.
    latest: Option<(FunctionId, NodeId)>,
    /// The cost in the function's own code, when it was reached by this chain.
    pub(crate) weight: f64,
}

pub(crate) struct Tree {
    pub(crate) nodes: Vec<Node>,
    children: FxHashMap<(NodeId, FunctionId), NodeId>,
}

impl Default for Tree {
    fn default() -> Tree {
        let node = |function, depth| Node { parent: Tree::ROOT, function, depth, latest: None, weight: 0.0 };
        Tree {
            nodes: vec![node(FunctionId::NONE, 0), node(FunctionId::OTHER_STACKS, 1)],
            children: FxHashMap::default(),
        }
    }
}

impl Tree {
    pub(crate) const ROOT: NodeId = 0;
    /// A function hangs directly under this if its chain does not fit.
    const OTHERS: NodeId = 1;

    /// The chain of `parent` and then `function`. Direct recursion adds no link.
    #[inline]
    pub(crate) fn child(&mut self, parent: NodeId, function: FunctionId) -> NodeId {
        match self.nodes[parent as usize].latest {
            Some((latest, child)) if latest == function => child,
            _ => {
                let child = self.find_or_add(parent, function);
                self.nodes[parent as usize].latest = Some((function, child));
                child
            }
        }
    }

    fn find_or_add(&mut self, parent: NodeId, function: FunctionId) -> NodeId {
        let above = &self.nodes[parent as usize];
        if above.function == function {
            return parent;
        }
        if let Some(&child) = self.children.get(&(parent, function)) {
            return child;
        }
        let has_room = self.nodes.len() < MOST_NODES && above.depth < DEEPEST && above.parent != Tree::OTHERS;
        if !has_room && parent != Tree::OTHERS {
            return self.find_or_add(Tree::OTHERS, function);
        }
        let child = self.nodes.len() as NodeId;
        self.nodes.push(Node { parent, function, depth: above.depth + 1, latest: None, weight: 0.0 });
        self.children.insert((parent, function), child);
        child
    }

    /// The functions of a chain, outermost first.
    pub(crate) fn chain(&self, node: NodeId) -> Vec<FunctionId> {
        let upwards = std::iter::successors(Some(node), |&node| Some(self.nodes[node as usize].parent));
        let links = upwards.take_while(|&node| node != Tree::ROOT);
        let mut chain: Vec<_> = links.map(|node| self.nodes[node as usize].function).collect();
        chain.reverse();
        chain
    }
}
