use model::{JobSize, Millis, Name, Span, Workload};

/// What is seen this near an edge of the window may reach beyond it.
pub(crate) const EDGE: Millis = Millis(2 * Millis::MINUTE.0);

/// Some pods that are admitted together.
#[derive(Clone, Debug)]
pub struct Job {
    /// Its name.
    pub workload: Workload,
    /// Its queue's.
    pub queue: Name,
    /// From its submission until its first pod was bound, or it was last seen waiting.
    pub waited: Span,
    /// Whether its submission was seen. If not, its wait is unknown.
    pub is_timed: bool,
    /// For how long it ran in the window. None if it never started.
    pub ran: Option<Millis>,
    /// Whether it ran as the window began.
    pub was_running: bool,
    /// Whether it ran or waited as the window ended.
    pub goes_on: bool,
    /// Its GPUs.
    pub size: JobSize,
    /// Whether that is only a guess.
    pub is_size_guessed: bool,
    /// The model of GPU that it ran on.
    pub model: Option<Name>,
    /// Higher goes first.
    pub priority: i32,
    /// The most work that a restart loses, if its owner says.
    pub checkpoint: Option<Millis>,
    /// Whether no node or no quota could ever take it.
    pub never_fits: bool,
    /// Whether a queue's metric has its waiting, and knows its size or its queue better.
    pub is_in_metric: bool,
}

impl Job {
    /// Whether the GPUs that it waited for are counted by it.
    pub fn adds_waiting(&self) -> bool {
        !self.never_fits && !self.is_in_metric && !self.waited.is_empty()
    }

    /// Whether its wait counts toward its queue's.
    pub fn has_wait(&self) -> bool {
        self.is_timed && !self.never_fits && !self.was_running
    }
}

/// The size of the median job.
pub(crate) fn usual_size<'j>(jobs: impl Iterator<Item = &'j Job>) -> Option<JobSize> {
    let mut sizes: Vec<JobSize> = jobs.map(|job| job.size).collect();
    sizes.sort_unstable();
    sizes.get(sizes.len() / 2).copied()
}
