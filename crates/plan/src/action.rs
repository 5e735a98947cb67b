//! An action, and what holds for each of its steps. The folder `actions` has the actions themselves.

use std::cmp::Ordering;
use std::fmt;

use settings::RuleName;

/// A kind of change. Changes compose in the order of their actions, whatever the order of their steps.
#[derive(Clone, Copy)]
pub struct Action {
    pub(crate) order: usize,
    pub(crate) about: &'static About,
}

/// What holds for every step of an action.
pub(crate) struct About {
    pub name: &'static str,
    /// What is done. The subjects follow it.
    pub verb: &'static str,
    pub effect: Effect,
    pub aftermath: Aftermath,
    /// The rules whose findings it fixes.
    pub fixes: &'static [RuleName],
    /// Hours of work for the step, and for each of its subjects.
    pub effort: (f64, f64),
    pub risk: Risk,
    /// What can go wrong.
    pub danger: &'static str,
    /// What a later audit shows if it worked.
    pub sign: &'static str,
}

/// What an action does to its subjects.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    /// Pods stop, even those of jobs.
    Stop,
    /// Workloads hold fewer GPUs.
    Reduce,
    /// Pods run elsewhere, or at other times.
    Move,
    /// Pods share GPUs.
    Share,
    /// The subjects are pools, and not workloads.
    Pool,
}

/// What a later window shows of a step's subjects, if the step was taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Aftermath {
    /// The same pods run, and each costs less.
    CheaperPods,
    /// Fewer pods do the same work.
    FewerPods,
    /// The pods stop, for good or for a part of the time.
    NoPods,
    /// The pool has fewer nodes.
    FewerNodes,
}

/// How much can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// Little, and it is quickly undone.
    Low,
    /// Work is restarted or delayed.
    Medium,
    /// One workload can harm another.
    High,
}

impl Risk {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl Action {
    /// Its name in documents and flags.
    pub fn as_str(self) -> &'static str {
        self.about.name
    }

    /// The rules whose findings it fixes.
    pub fn fixes(self) -> &'static [RuleName] {
        self.about.fixes
    }

    /// What shows that one of its steps was taken.
    pub fn aftermath(self) -> Aftermath {
        self.about.aftermath
    }

    pub(crate) fn is_sharing(self) -> bool {
        self.about.effect == Effect::Share
    }

    pub(crate) fn is_on_pools(self) -> bool {
        self.about.effect == Effect::Pool
    }
}

impl PartialEq for Action {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Action {}

impl PartialOrd for Action {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Action {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
