//! The free GPUs of each node.

use std::collections::BTreeSet;

use super::{JobSpec, NodeSpec};

pub(super) struct Nodes<'s> {
    specs: &'s [NodeSpec],
    free: Vec<usize>,
    /// By class, and then by a number of GPUs: the nodes that have that many free.
    by_free: Vec<Vec<BTreeSet<usize>>>,
}

impl<'s> Nodes<'s> {
    pub fn new(specs: &'s [NodeSpec]) -> Self {
        let mut by_free: Vec<Vec<BTreeSet<usize>>> = Vec::new();
        for NodeSpec { class, gpus, .. } in specs {
            by_free.resize(by_free.len().max(class + 1), Vec::new());
            let most = by_free[*class].len().max(*gpus as usize + 1);
            by_free[*class].resize(most, BTreeSet::new());
        }
        Self { specs, free: vec![0; specs.len()], by_free }
    }

    pub fn add(&mut self, node: usize) {
        self.change(node, self.specs[node].gpus as isize);
    }

    /// Whether the classes that `allows` have room for all pods of `job`.
    pub fn fit(&self, job: &JobSpec, allows: impl Fn(usize) -> bool) -> bool {
        let classes = self.by_free.iter().enumerate().filter(|(class, _)| allows(*class));
        let sizes = classes.flat_map(|(_, by_free)| by_free.iter().enumerate().skip(job.each as usize));
        sizes.map(|(free, nodes)| free / job.each as usize * nodes.len()).sum::<usize>() >= job.pods as usize
    }

    /// Puts each pod of a job that fits on the fullest node that has room.
    pub fn place(&mut self, job: &JobSpec, allows: impl Fn(usize) -> bool) -> Vec<usize> {
        let place_one = |_| {
            let classes = self.by_free.iter().enumerate().filter(|(class, _)| allows(*class));
            let fullest = |by_free: &[BTreeSet<usize>]| {
                by_free
                    .iter()
                    .enumerate()
                    .skip(job.each as usize)
                    .find_map(|(free, nodes)| Some((free, *nodes.first()?)))
            };
            let (_, node) = classes.filter_map(|(_, by_free)| fullest(by_free)).min()?;
            self.change(node, -(job.each as isize));
            Some(node)
        };
        (0..job.pods).filter_map(place_one).collect()
    }

    pub fn change(&mut self, node: usize, gpus: isize) {
        let by_free = &mut self.by_free[self.specs[node].class];
        by_free[self.free[node]].remove(&node);
        self.free[node] = self.free[node].saturating_add_signed(gpus);
        by_free[self.free[node]].insert(node);
    }
}
