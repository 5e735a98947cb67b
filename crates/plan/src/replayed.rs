//! What a replay comes to.

use model::Time;

use crate::bill::Bill;
use crate::host::Host;

pub(crate) struct Replay<'a> {
    /// The pool group's candidate nodes in their order, and then the added nodes.
    pub hosts: Vec<Host<'a>>,
    pub bill: Bill,
}

impl Replay<'_> {
    /// With only the pods that run at `time`, which is all that is asked of it once the next replay is made.
    pub fn with_pods_at(mut self, time: Time) -> Self {
        for host in &mut self.hosts {
            host.pods = host.pods.iter().filter(|pod| pod.span.contains(time)).copied().collect();
        }
        self
    }
}
