use std::fmt;

use crate::Gpu;

/// The shape of a MIG instance, such as `3g.40gb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MigProfile {
    /// Compute slices.
    pub compute: u8,
    /// Nominal memory in GB.
    pub memory_gb: u16,
}

impl MigProfile {
    /// Finds a profile in a label or resource name: `1g.10gb+me`, `nvidia_com_mig_1g_10gb`, `A100-MIG-1g.5gb-SHARED`.
    pub fn find(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split(|letter: char| !letter.is_ascii_alphanumeric()).collect();
        words.windows(2).find_map(|pair| {
            let compute = pair[0].strip_suffix('g')?.parse().ok().filter(|slices| (1..=7).contains(slices))?;
            Some(Self { compute, memory_gb: pair[1].strip_suffix("gb")?.parse().ok()? })
        })
    }

    /// This instance's share of a card that is laid out as `layout`, itself included.
    ///
    /// Slices that no further instance could use are paid for by the instances that strand them.
    pub fn share(self, layout: &[MigProfile], gpu: &Gpu) -> f64 {
        let compute: u32 = layout.iter().map(|profile| u32::from(profile.compute)).sum();
        let memory: u32 = layout.iter().map(|profile| profile.memory_slices(gpu)).sum();
        let (all_compute, all_memory) = slices(gpu);
        let is_full = compute >= all_compute || memory >= all_memory;
        f64::from(self.compute) / f64::from(if is_full { compute.min(all_compute) } else { all_compute })
    }

    /// How many instances of this shape fit on one card.
    pub fn most_per_card(self, gpu: &Gpu) -> u32 {
        let (all_compute, all_memory) = slices(gpu);
        (all_compute / u32::from(self.compute)).min(all_memory / self.memory_slices(gpu)).max(1)
    }

    fn memory_slices(self, gpu: &Gpu) -> u32 {
        let least = u32::from(self.compute).next_power_of_two();
        // Only one-slice profiles come in two sizes, and only the card's memory tells them apart.
        let eighths = gpu.spec.map_or(1.0, |spec| f64::from(self.memory_gb) / f64::from(spec.memory_gb) * 8.0);
        if least == 1 && slices(gpu).1 == 8 && eighths > 1.5 { 2 } else { least }
    }
}

/// A card's compute and memory slices. Most cards that have MIG have seven and eight.
fn slices(gpu: &Gpu) -> (u32, u32) {
    if gpu.spec.is_some_and(|spec| spec.mig_slices == 4) { (4, 4) } else { (7, 8) }
}

impl fmt::Display for MigProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}g.{}gb", self.compute, self.memory_gb)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(model: &str, layout: &[&str]) -> f64 {
        let layout: Vec<_> = layout.iter().map(|name| MigProfile::find(name).unwrap()).collect();
        layout[0].share(&layout, &Gpu::identify(model, None))
    }

    #[test]
    fn stranded_slices_are_paid_by_the_instances_that_strand_them() {
        assert_eq!(share("A100-SXM4-80GB", &["3g.40gb", "1g.10gb"]), 3.0 / 7.0);
        assert_eq!(share("A100-SXM4-80GB", &["3g.40gb", "3g.40gb"]), 0.5);
        assert_eq!(share("A100-SXM4-80GB", &["1g.10gb"; 4]), 1.0 / 7.0);
        assert_eq!(share("A100-SXM4-40GB", &["1g.10gb"; 4]), 0.25);
        assert_eq!(share("NVIDIA A30", &["2g.12gb"]), 0.5);
    }

    #[test]
    fn profiles_are_found_in_every_spelling() {
        for text in ["1g.10gb+me", "nvidia_com_mig_1g_10gb_me", "NVIDIA-A100-SXM4-80GB-MIG-1g.10gb-SHARED"] {
            assert_eq!(MigProfile::find(text), Some(MigProfile { compute: 1, memory_gb: 10 }), "{text}");
        }
        assert_eq!(MigProfile::find("NVIDIA-A100-SXM4-80GB"), None);
    }
}
