use model::{Name, Workload};

/// The letters that Kubernetes makes its random suffixes and template hashes of.
pub(crate) const SAFE_LETTERS: &str = "bcdfghjklmnpqrstvwxz2456789";
/// A CronJob adds the minute since the Unix epoch for which it scheduled the job.
pub(crate) const SCHEDULED_MINUTES: std::ops::Range<u32> = 25_000_000..50_000_000;

/// A reference to an owner. Controllers sort last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Owner {
    pub is_controller: bool,
    pub kind: Name,
    pub name: Name,
}

impl Owner {
    /// The owner of a live object.
    pub fn of(metadata: &objects::Metadata) -> Option<Self> {
        let owner = metadata.owner()?;
        Some(Self { is_controller: owner.controller, kind: owner.kind.clone(), name: owner.name.clone() })
    }

    pub fn is_node_agent(&self) -> bool {
        Workload::is_node_agent_kind(&self.kind)
    }

    /// The owner's own owner as its name implies, for stores that drop the metric that says it.
    pub fn implied_owner(&self) -> Option<Owner> {
        let (name, suffix) = self.name.rsplit_once('-')?;
        let kind = match &*self.kind {
            "ReplicaSet" if is_random(suffix, 6..=10) => "Deployment",
            "Job" if suffix.parse().is_ok_and(|minute: u32| SCHEDULED_MINUTES.contains(&minute)) => "CronJob",
            _ => return None,
        };
        Some(Owner { is_controller: true, kind: kind.into(), name: name.into() })
    }

    /// The ReplicaSet that a pod's name implies, for a pod that only telemetry knows.
    pub fn implied_by_pod(name: &str) -> Option<Owner> {
        let (name, suffix) = name.rsplit_once('-')?;
        let owner = Owner { is_controller: true, kind: "ReplicaSet".into(), name: name.into() };
        (is_random(suffix, 5..=5) && owner.implied_owner().is_some()).then_some(owner)
    }
}

pub(crate) fn is_random(text: &str, length: std::ops::RangeInclusive<usize>) -> bool {
    length.contains(&text.len()) && text.chars().all(|letter| SAFE_LETTERS.contains(letter))
}
