//! What a question wants to be told first.

/// The part of a command's answer that a sentence tells.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Focus {
    /// Its headline.
    #[default]
    Whole,
    /// A figure of all rows together, and then of each.
    Total(Measure),
    /// A figure of the first rows.
    Ranking(Measure),
    /// The mean cost of a day, and what a month and a year cost at that pace.
    RunRate,
    /// The jobs that still wait.
    Pending,
    /// How many rows there are, and their figure.
    Count(Measure),
    /// The part of the total that the rows of these names have.
    ShareOf(Vec<String>, Measure),
    /// The cost of a unit of work.
    Unit(Unit),
    /// The row in which a unit costs most, or else least.
    UnitRanking {
        /// The unit.
        unit: Unit,
        /// Whether the most expensive is wanted.
        is_most: bool,
    },
    /// The findings.
    Findings,
    /// The findings that last to the end of the data.
    Ongoing,
    /// The step that saves most.
    LargestStep,
    /// The team whose cost rose most, or else fell most.
    Mover {
        /// Whether the rise is wanted.
        is_up: bool,
    },
    /// How utilization moved.
    UtilizationChange,
    /// How the share of waste moved.
    WasteChange,
    /// How the cost of tokens or of requests moved.
    UnitChange(Unit),
    /// Whether budgets will hold.
    Budgets,
}

/// A figure that each row has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// Money.
    Cost(Part),
    /// GPU-hours.
    Hours(Part),
    /// GPUs, on average.
    Gpus(Part),
    /// A part's share of the cost.
    CostShare(Part),
    /// A part's share of the GPU-hours.
    HoursShare(Part),
    /// Utilization.
    Utilization,
    /// The mean price of a GPU-hour.
    Rate,
    /// The most GPUs that were held at once.
    Peak,
    /// The GPUs that were enough for 95% of the time.
    NearPeak,
    /// What the GPUs drew.
    Energy,
    /// The share of training that went into steps that were kept.
    Goodput,
}

/// Some of the buckets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// All.
    All,
    /// All but `used` and `unmeasured`.
    Unused,
    /// Those that are waste.
    Waste,
    /// `unallocated` and `empty`.
    Unheld,
    /// The one of this name.
    Bucket(&'static str),
}

/// A unit of work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A request that succeeded.
    Request,
    /// So many tokens that were served, or else trained on.
    Tokens(u32),
    /// So many that were trained on.
    TrainingTokens(u32),
    /// A training run.
    Run,
    /// A step of training.
    Step,
}
