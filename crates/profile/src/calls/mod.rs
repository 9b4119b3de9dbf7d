//! What each function and each chain of calls has cost.

mod stack;
mod tree;

pub(crate) use stack::Stack;
pub(crate) use tree::{NodeId, Tree};

use crate::counts::{Spread, Summary};
use crate::steps::Slots;
use crate::symbols::FunctionId;
use crate::{Counter, Counts};

/// One function's costs.
#[derive(Clone, Default)]
pub(crate) struct Account {
    /// In its own code.
    pub(crate) own: Counts,
    pub(crate) slots: Slots,
    /// With its callees. A call within another call of it adds nothing.
    pub(crate) total: Counts,
    /// Each call, with its callees.
    pub(crate) calls: Spread,
    /// In a sampled run, the calls that were not seen from start to end.
    unseen_calls: f64,
    is_recursive: bool,
}

impl Account {
    /// Its calls, seen or not.
    pub(crate) fn count(&self) -> f64 {
        self.calls.calls as f64 + self.unseen_calls.round()
    }

    /// How a counter varies from call to call. The calls that were seen whole are the shorter ones, so where
    /// some were not, the mean comes from the total.
    pub(crate) fn summary(&self, counter: Counter) -> Summary {
        let seen = self.calls.summary(counter as usize);
        if self.unseen_calls.round() == 0.0 || self.is_recursive {
            return seen;
        }
        let mean = self.total[counter] / self.count();
        let least = if self.calls.calls == 0 { mean } else { seen.least.min(mean) };
        Summary { mean, least, most: seen.most.max(mean), ..seen }
    }

    #[inline(always)]
    pub(crate) fn charge(&mut self, cost: &Counts, slots: &Slots) {
        self.own += cost;
        self.slots = std::array::from_fn(|cause| self.slots[cause].wrapping_add(slots[cause]));
    }
}

/// The costs of all functions, over all threads.
#[derive(Default)]
pub(crate) struct Calls {
    /// By function.
    pub(crate) accounts: Vec<Account>,
    pub(crate) tree: Tree,
}

impl Calls {
    /// Charges the innermost function of a chain with estimated work and calls, and the others with its total.
    pub(crate) fn charge_chain(&mut self, node: NodeId, cost: &Counts, slots: &Slots, calls: f64) {
        let mut chain = self.tree.chain(node);
        let Some(&innermost) = chain.last() else { return };
        self.tree.nodes[node as usize].weight += cost[Counter::Cycles];
        let account = self.account(innermost);
        account.charge(cost, slots);
        account.unseen_calls += calls;
        chain.retain(|&function| function != FunctionId::OTHER_STACKS);
        chain.sort_unstable();
        chain.dedup();
        chain.into_iter().for_each(|function| self.account(function).total += cost);
    }

    #[inline(always)]
    pub(crate) fn account(&mut self, function: FunctionId) -> &mut Account {
        if function.index() >= self.accounts.len() {
            self.accounts.resize(function.index() + 1, Account::default());
        }
        &mut self.accounts[function.index()]
    }
}
