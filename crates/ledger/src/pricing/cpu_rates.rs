use model::{Provider, Rate, Resources};

/// The price of ordinary CPUs and memory.
#[derive(Clone, Copy, Debug)]
pub struct CpuRates {
    /// One vCPU.
    pub vcpu_hour: Rate,
    /// One GiB.
    pub gib_hour: Rate,
    /// Whether they are another cloud's.
    pub is_estimate: bool,
}

impl CpuRates {
    /// The rates of general-purpose machines in the provider's first region; AWS's where it has none.
    pub(crate) fn of(provider: Option<Provider>, exchange_rate: f64) -> Self {
        let (vcpu, gib) = if provider == Some(Provider::Gcp) { (0.031611, 0.004237) } else { (0.033, 0.00375) };
        let is_estimate = matches!(provider, None | Some(Provider::Lambda));
        Self { vcpu_hour: Rate::hourly(vcpu * exchange_rate), gib_hour: Rate::hourly(gib * exchange_rate), is_estimate }
    }

    /// What `resources` cost for an hour.
    pub fn for_resources(&self, resources: Resources) -> Rate {
        self.vcpu_hour.scaled(resources.cpus) + self.gib_hour.scaled(resources.memory_gib)
    }
}
