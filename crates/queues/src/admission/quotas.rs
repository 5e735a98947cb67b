//! What each queue uses of each flavor, and what it may still take.

use std::collections::BTreeMap;

use super::QueueSpec;

pub(super) struct Quotas {
    /// By queue, and then by the quota's place.
    accounts: Vec<Vec<Account>>,
    /// For each flavor of each cohort: what its queues lend, less what they use of that.
    spare: Vec<i64>,
}

#[derive(Clone, Copy)]
pub(super) struct Account {
    pub nominal: i64,
    pub used: i64,
    /// The place in `spare`. A queue in no cohort has one to itself.
    pub shared: usize,
    borrowing_limit: Option<i64>,
    lending_limit: Option<i64>,
}

impl Account {
    /// What it never lends.
    fn kept(self) -> i64 {
        self.lending_limit.map_or(0, |limit| (self.nominal - limit).max(0))
    }

    fn spare(self) -> i64 {
        self.nominal - self.kept() - (self.used - self.kept()).max(0)
    }
}

impl Quotas {
    pub fn new(queues: &[QueueSpec]) -> Self {
        let mut places = BTreeMap::new();
        let accounts = queues.iter().enumerate().map(|(place, queue)| {
            let accounts = queue.quotas.iter().map(|quota| {
                let next = places.len();
                Account {
                    nominal: 0,
                    used: 0,
                    shared: *places.entry((queue.cohort.ok_or(place), quota.flavor)).or_insert(next),
                    borrowing_limit: quota.borrowing_limit.map(i64::from),
                    lending_limit: quota.lending_limit.map(i64::from),
                }
            });
            accounts.collect()
        });
        Self { accounts: accounts.collect(), spare: vec![0; places.len()] }
    }

    pub fn get(&self, queue: usize, place: usize) -> Account {
        self.accounts[queue][place]
    }

    /// What the queue may still take, borrowed or its own.
    pub fn available(&self, queue: usize, place: usize) -> i64 {
        let account = self.get(queue, place);
        let reachable = (account.kept() - account.used).max(0) + self.spare[account.shared].max(0);
        account.borrowing_limit.map_or(reachable, |limit| reachable.min(account.nominal + limit - account.used))
    }

    pub fn resize(&mut self, queue: usize, place: usize, gpus: u32) {
        self.edit(queue, place, |account| account.nominal = gpus.into());
    }

    pub fn book(&mut self, queue: usize, place: usize, gpus: i64) {
        self.edit(queue, place, |account| account.used += gpus);
    }

    fn edit(&mut self, queue: usize, place: usize, change: impl FnOnce(&mut Account)) {
        let account = &mut self.accounts[queue][place];
        self.spare[account.shared] -= account.spare();
        change(account);
        self.spare[account.shared] += account.spare();
    }
}
