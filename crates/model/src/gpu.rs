mod specs;

use self::specs::Form;
pub use self::specs::{GpuSpec, Performance};
use crate::{Mebibytes, Name};

/// The model of a node's GPUs.
#[derive(Clone, Debug, PartialEq)]
pub struct Gpu {
    /// The table's name for it, or else the driver's.
    pub name: Name,
    /// Its row in the table of models.
    pub spec: Option<&'static GpuSpec>,
    /// The memory that software sees on one GPU.
    pub memory: Option<Mebibytes>,
}

impl Gpu {
    /// The name of a model that nothing names.
    pub const UNKNOWN: &'static str = "(unknown)";

    /// Recognises a model as a driver, a node label or a person spells it. `memory` tells variants apart.
    pub fn identify(text: &str, memory: Option<Mebibytes>) -> Self {
        let words = Words::of(text);
        let distance = |spec: &&GpuSpec| memory.map_or(0, |memory| memory.0.abs_diff(spec.usable.0));
        let spec = words.candidates().into_iter().min_by_key(distance).filter(|spec| !words.is_part_of(spec));
        let name = match spec {
            Some(spec) => spec.name.into(),
            None if words.0.is_empty() => Self::UNKNOWN.into(),
            None => words.0.join("-").into(),
        };
        Self { name, spec, memory: memory.or(spec.map(|spec| spec.usable)) }
    }

    /// Whether `text` means this model: `A100` means every A100, and `a100 80gb` only those of that size. In a list
    /// such as `A100,H100`, any may.
    pub fn is_named(&self, text: &str) -> bool {
        let parts = text.split([',', ';', '|', '/']).flat_map(|part| part.split(" or "));
        parts.flat_map(|part| part.split(" and ")).any(|part| self.is_named_alone(part))
    }

    fn is_named_alone(&self, text: &str) -> bool {
        let (wanted, words) = (Words::of(text), Words::of(&self.name));
        match self.spec {
            Some(spec) if wanted.family().is_some() => wanted.family() == Some(spec.family) && wanted.allows(spec),
            _ => !wanted.0.is_empty() && wanted.0.iter().all(|word| words.has(word)),
        }
    }

    /// Whether it is a known model of NVIDIA's.
    pub fn is_nvidia(&self) -> bool {
        self.spec.is_some_and(|spec| spec.vendor == "NVIDIA")
    }

    /// Whether both are one family with one size of memory, which is as far as price lists tell models apart.
    pub fn is_priced_like(&self, other: &Gpu) -> bool {
        self.spec.zip(other.spec).is_some_and(|(a, b)| (a.family, a.memory_gb) == (b.family, b.memory_gb))
    }
}

/// A model's name as whole words, since `A10` is in `A100` and `L4` in `L40S`.
struct Words(Vec<String>);

impl Words {
    fn of(text: &str) -> Self {
        const NOISE: [&str; 5] = ["", "NVIDIA", "TESLA", "GEFORCE", "SHARED"];
        let text = text.to_ascii_uppercase();
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).take_while(|word| *word != "MIG");
        // Virtual GPUs call the larger A100 and V100 by a `D`.
        let spelled = |word| match word {
            "A100D" => vec!["A100", "80GB"],
            "V100D" => vec!["V100", "32GB"],
            _ => vec![word],
        };
        Self(words.filter(|word| !NOISE.contains(word)).flat_map(spelled).map(str::to_owned).collect())
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|known| known == word)
    }

    fn family(&self) -> Option<&'static str> {
        specs::SPECS.iter().map(|spec| spec.family).find(|family| family.split(' ').all(|word| self.has(word)))
    }

    /// The rows that these words may mean: those that agree in every detail, or else the whole family.
    fn candidates(&self) -> Vec<&'static GpuSpec> {
        let family = self.family();
        let rows = || specs::SPECS.iter().filter(move |spec| Some(spec.family) == family);
        let agreeing: Vec<_> = rows().filter(|spec| self.allows(spec)).collect();
        if agreeing.is_empty() { rows().collect() } else { agreeing }
    }

    fn allows(&self, spec: &GpuSpec) -> bool {
        let form = self.0.iter().find_map(|word| match word.as_str() {
            "PCIE" => Some(Form::Pcie),
            "NVL" => Some(Form::Nvl),
            word => (word.starts_with("SXM") || word == "HBM3").then_some(Form::Sxm),
        });
        // The `480GB` of a GH200 is its CPU's memory.
        let size = self.number_before(&["GB", "G"]).filter(|_| !spec.arm_host).or(self.virtual_gb());
        form.is_none_or(|form| form == spec.form) && size.is_none_or(|size| size == spec.memory_gb)
    }

    /// A virtual GPU such as `GRID A100-4C` is a part of a GPU, and must not be priced as a whole one.
    fn is_part_of(&self, spec: &GpuSpec) -> bool {
        self.virtual_gb().is_some_and(|size| size < spec.memory_gb)
    }

    fn virtual_gb(&self) -> Option<u16> {
        self.number_before(&["C", "Q"])
    }

    fn number_before(&self, suffixes: &[&str]) -> Option<u16> {
        self.0.iter().find_map(|word| suffixes.iter().find_map(|suffix| word.strip_suffix(suffix)?.parse().ok()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_are_told_apart_by_whole_words() {
        let cases = [
            ("NVIDIA A10G", "A10G"),
            ("NVIDIA A10", "A10"),
            ("NVIDIA A100 80GB PCIe", "A100-80GB-PCIe"),
            ("NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", "A100-80GB"),
            ("nvidia-tesla-a100", "A100-40GB"),
            ("NVIDIA H100 80GB HBM3", "H100"),
            ("NVIDIA H100 NVL", "H100-NVL"),
            ("nvidia-h100-mega-80gb", "H100"),
            ("NVIDIA GH200 480GB", "GH200"),
            ("Tesla-T4-SHARED", "T4"),
            ("NVIDIA L40S", "L40S"),
            ("NVIDIA RTX A1000", "RTX-A1000"),
            ("NVIDIA RTX 6000 Ada Generation", "RTX-6000-Ada"),
            ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX-PRO-6000"),
            ("GRID A100-40C", "A100-40GB"),
            ("GRID A100-4C", "GRID-A100-4C"),
            ("", "(unknown)"),
        ];
        for (text, name) in cases {
            assert_eq!(&*Gpu::identify(text, None).name, name, "{text}");
        }
    }

    #[test]
    fn every_row_is_found_by_its_own_name() {
        for spec in specs::SPECS {
            assert_eq!(Gpu::identify(spec.name, None).spec, Some(spec));
        }
    }

    #[test]
    fn memory_picks_the_variant() {
        assert_eq!(&*Gpu::identify("a100", Some(Mebibytes(81_920))).name, "A100-80GB");
    }

    #[test]
    fn a_short_name_means_every_variant() {
        let gpu = Gpu::identify("NVIDIA A100-SXM4-80GB", None);
        assert!(["a100", "A100 80GB", "NVIDIA A100-SXM4-80GB"].iter().all(|text| gpu.is_named(text)));
        assert!(!["A10", "A100-40GB", "A100 PCIe", "NVIDIA", ""].iter().any(|text| gpu.is_named(text)));
        assert!(Gpu::identify("NVIDIA Graphics Device", None).is_named("graphics device"));
    }

    #[test]
    fn a_list_means_each_model_in_it() {
        for list in ["h100,a100", "A100 | H100", "H100/A100", "a100 or h100", "H100, L4 and A100"] {
            let is_in_it = ["A100", "H100", "T4"].map(|model| Gpu::identify(model, None).is_named(list));
            assert_eq!(is_in_it, [true, true, false], "{list}");
        }
    }
}
