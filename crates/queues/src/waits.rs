use model::Millis;

/// How long some jobs waited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waits {
    /// All together.
    pub total: Millis,
    /// On average.
    pub mean: Millis,
    /// Half of them waited no longer.
    pub median: Millis,
    /// The same for 95% of them.
    pub p95: Millis,
}

impl Waits {
    /// None if there is no job.
    pub fn of(waits: impl Iterator<Item = Millis>) -> Option<Self> {
        let mut all: Vec<Millis> = waits.collect();
        all.sort_unstable();
        let (count, total) = (all.len(), all.iter().copied().sum::<Millis>());
        let median = Millis((all.get(count.checked_sub(1)? / 2)?.0 + all[count / 2].0) / 2);
        Some(Self { total, mean: Millis(total.0 / count as i64), median, p95: all[(count * 95).div_ceil(100) - 1] })
    }
}
