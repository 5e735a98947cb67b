use serde::Deserialize;

/// A utilization in percent, over the hours of a fleet.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Load {
    /// Always the same.
    Flat(f64),
    /// Changing.
    Shaped(Shape),
}

/// A load that changes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    /// Hours in order, each with the load from then on. The last also stands before the first.
    pub from: Vec<(f64, f64)>,
    /// The hours after which it repeats.
    pub every: Option<f64>,
    /// What it is multiplied by from Saturday on.
    pub weekend: Option<f64>,
    /// The most that a sample strays from it. An idle GPU stays idle.
    pub noise: f64,
}

impl Default for Load {
    fn default() -> Self {
        Self::Flat(0.0)
    }
}

impl Load {
    /// The load at `hour`. `seed` gives each device noise of its own.
    pub fn at(&self, hour: f64, seed: u64) -> f64 {
        let shape = match self {
            Self::Flat(load) => return *load,
            Self::Shaped(shape) => shape,
        };
        let within = shape.every.map_or(hour, |period| hour.rem_euclid(period));
        let level = shape
            .from
            .iter()
            .rfind(|(from, _)| *from <= within + 1e-9)
            .or(shape.from.last())
            .map_or(0.0, |(_, load)| *load);
        let level = level * shape.weekend.filter(|_| hour.rem_euclid(168.0) >= 120.0).unwrap_or(1.0);
        if level == 0.0 || shape.noise == 0.0 {
            return level;
        }
        (level + (dice(seed ^ hour.to_bits()) * 2.0 - 1.0) * shape.noise).round().clamp(0.0, 100.0)
    }
}

/// A number from 0 to 1 that depends only on `seed`: SplitMix64's finalizer.
pub(crate) fn dice(seed: u64) -> f64 {
    (mixed(seed) >> 11) as f64 / (1_u64 << 53) as f64
}

/// A number that depends only on `text`.
pub(crate) fn seed_of(text: &str) -> u64 {
    text.bytes().fold(0, |seed, byte| mixed(seed ^ u64::from(byte)))
}

fn mixed(seed: u64) -> u64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
