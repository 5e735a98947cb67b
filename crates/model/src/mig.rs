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

    /// This instance's share of a GPU that is laid out as `layout`, itself included.
    ///
    /// Slices that no further instance could use are paid for by the instances that strand them.
    pub fn share(self, layout: &[MigProfile], gpu: &Gpu) -> f64 {
        let compute: u32 = layout.iter().map(|profile| u32::from(profile.compute)).sum();
        let memory: u32 = layout.iter().map(|profile| profile.memory_slices(gpu)).sum();
        let (all_compute, all_memory) = slices(gpu);
        let is_full = compute >= all_compute || memory >= all_memory;
        f64::from(self.compute) / f64::from(if is_full { compute.min(all_compute) } else { all_compute })
    }

    /// The shapes that divide a GPU of this model, the smallest first.
    pub fn all_of(gpu: &Gpu) -> Vec<Self> {
        let shapes: &[(u8, u16)] = match gpu.spec.map(|spec| (spec.family, spec.memory_gb)) {
            Some(("A30", _)) => &[(1, 6), (2, 12)],
            Some(("RTX PRO 6000", _)) => &[(1, 24), (2, 48)],
            Some(("A100", 40)) => &[(1, 5), (1, 10), (2, 10), (3, 20), (4, 20)],
            Some(("A100" | "A800" | "H100" | "H800", 80)) => &[(1, 10), (1, 20), (2, 20), (3, 40), (4, 40)],
            Some(("H100", 94)) => &[(1, 12), (1, 24), (2, 24), (3, 47), (4, 47)],
            Some(("GH200" | "H20", 96)) => &[(1, 12), (1, 24), (2, 24), (3, 48), (4, 48)],
            Some(("H200", _)) => &[(1, 18), (1, 35), (2, 35), (3, 71), (4, 71)],
            Some(("B200", _)) => &[(1, 23), (1, 45), (2, 45), (3, 90), (4, 90)],
            Some(("GB200", _)) => &[(1, 23), (1, 47), (2, 47), (3, 93), (4, 93)],
            _ => &[],
        };
        shapes.iter().map(|&(compute, memory_gb)| Self { compute, memory_gb }).collect()
    }

    /// Whether an empty GPU can be cut into `layout`.
    pub fn is_legal(layout: &[Self], gpu: &Gpu) -> bool {
        let (all_compute, all_memory) = slices(gpu);
        layout.iter().map(|profile| u32::from(profile.compute)).sum::<u32>() <= all_compute
            && layout.iter().map(|profile| profile.memory_slices(gpu)).sum::<u32>() <= all_memory
    }

    /// Its part of the GPU's CPUs.
    pub fn compute_share(self, gpu: &Gpu) -> f64 {
        f64::from(self.compute) / f64::from(slices(gpu).0)
    }

    /// The part of the GPU's memory that it can use, which is less than its slices.
    pub fn memory_share(self, gpu: &Gpu) -> f64 {
        let is_published = gpu.spec.is_some_and(|spec| ["A100", "A30"].contains(&spec.family));
        f64::from(self.memory_slices(gpu)) / f64::from(slices(gpu).1) * if is_published { 0.95 } else { 0.9 }
    }

    /// How many instances of this shape fit on one GPU.
    pub fn most_per_gpu(self, gpu: &Gpu) -> u32 {
        let (all_compute, all_memory) = slices(gpu);
        (all_compute / u32::from(self.compute)).min(all_memory / self.memory_slices(gpu)).max(1)
    }

    fn memory_slices(self, gpu: &Gpu) -> u32 {
        let least = u32::from(self.compute).next_power_of_two();
        // Only one-slice profiles come in two sizes, and only the GPU's memory tells them apart.
        let eighths = gpu.spec.map_or(1.0, |spec| f64::from(self.memory_gb) / f64::from(spec.memory_gb) * 8.0);
        if least == 1 && slices(gpu).1 == 8 && eighths > 1.5 { 2 } else { least }
    }
}

/// A GPU's compute and memory slices. Most GPUs that have MIG have seven and eight.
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
    fn the_legal_layouts_are_nvidias() {
        let gpu = Gpu::identify("A100-SXM4-80GB", None);
        let mut layouts = vec![Vec::new()];
        for profile in MigProfile::all_of(&gpu) {
            let with = |layout: &Vec<_>| {
                (0..8).map(|count| [layout.clone(), vec![profile; count]].concat()).collect::<Vec<_>>()
            };
            layouts = layouts.iter().flat_map(with).filter(|layout| MigProfile::is_legal(layout, &gpu)).collect();
        }
        // Its slots allow 77. These have the empty layout in place of the one with a single, whole instance.
        assert_eq!(layouts.len(), 77);
    }

    #[test]
    fn profiles_are_found_in_every_spelling() {
        for text in ["1g.10gb+me", "nvidia_com_mig_1g_10gb_me", "NVIDIA-A100-SXM4-80GB-MIG-1g.10gb-SHARED"] {
            assert_eq!(MigProfile::find(text), Some(MigProfile { compute: 1, memory_gb: 10 }), "{text}");
        }
        assert_eq!(MigProfile::find("NVIDIA-A100-SXM4-80GB"), None);
    }
}
