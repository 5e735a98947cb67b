use jiff::SpanRelativeTo;
use model::Millis;

/// For how long its owner lets a loss go without improving.
#[derive(Clone, Copy)]
pub enum Patience {
    /// By the clock.
    Time(Millis),
    /// In training steps.
    Steps(f64),
}

impl Patience {
    /// Reads `6h` or `5000 steps`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        if let Some(count) = text.strip_suffix("steps") {
            return count.trim().parse::<u32>().ok().filter(|steps| *steps > 0).map(|steps| Self::Steps(steps.into()));
        }
        let length = text.parse::<jiff::Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        length.is_positive().then(|| Self::Time(Millis::from_hours(length.as_secs_f64() / 3600.0)))
    }
}
