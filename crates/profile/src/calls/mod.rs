//! What each function and each chain of calls has cost.

mod stack;
mod tree;

pub(crate) use stack::Stack;
pub(crate) use tree::Tree;

use crate::Counts;
use crate::counts::Spread;
use crate::steps::Slots;
use crate::symbols::FunctionId;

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
}

impl Account {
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
    #[inline(always)]
    pub(crate) fn account(&mut self, function: FunctionId) -> &mut Account {
        if function.index() >= self.accounts.len() {
            self.accounts.resize(function.index() + 1, Account::default());
        }
        &mut self.accounts[function.index()]
    }
}
