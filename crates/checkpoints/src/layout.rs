//! How each trainer names its checkpoints, and what it writes into one.

/// A way of laying out checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the library of that name")]
pub enum Layout {
    HuggingFace,
    Lightning,
    DeepSpeed,
    TorchDistributed,
}

/// The telling files of a checkpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    bits: u8,
    /// The files named as in `model-00001-of-00004`, and the number that they say there are.
    parts: (u16, u16),
}

/// Where a file belongs.
#[derive(Debug, PartialEq)]
pub(crate) struct Place<'a> {
    /// The folder of its run: empty, or with a slash at its end.
    pub run: &'a str,
    /// Its checkpoint. That of a folder ends in a slash.
    pub name: &'a str,
}

pub(crate) const TRAINER_STATE: &str = "trainer_state.json";
pub(crate) const LIGHTNING: &str = ".ckpt";
const EXPORTS: [&str; 7] = ["merged", "export", "awq", "gptq", "gguf", "onnx", "final"];
/// What a numbered folder's name starts with.
const COUNTERS: [&str; 8] = ["checkpoint", "tmpcheckpoint", "ckpt", "globalstep", "step", "iter", "iteration", "epoch"];

impl Layout {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["hugging-face", "lightning", "deepspeed", "pytorch-distributed"][self as usize]
    }

    /// None for a folder that is only named like a checkpoint.
    pub(crate) fn of(name: &str, marks: Marks) -> Option<Self> {
        let is_numbered_by_trainer = name.trim_start_matches("tmp-").starts_with("checkpoint-");
        Some(match () {
            _ if name.trim_end_matches('/').ends_with(LIGHTNING) => Self::Lightning,
            _ if is_numbered_by_trainer && marks.has(Marks::STATE.with(Marks::WEIGHTS)) => Self::HuggingFace,
            _ if marks.has(Marks::DEEPSPEED) => Self::DeepSpeed,
            _ if marks.has(Marks::SHARD) || marks.has(Marks::METADATA) => Self::TorchDistributed,
            _ => return None,
        })
    }

    /// Whether it has the file that is written last.
    pub(crate) fn is_complete(self, name: &str, marks: Marks) -> bool {
        let is_sharded = marks.has(Marks::DEEPSPEED) || (marks.has(Marks::SHARD) && marks.has(Marks::METADATA));
        !name.starts_with("tmp-")
            && marks.parts.0 >= marks.parts.1
            && match self {
                Self::HuggingFace => marks.has(Marks::STATE) && (marks.has(Marks::WEIGHTS) || is_sharded),
                Self::Lightning => marks.has(Marks::WEIGHTS) || is_sharded,
                Self::DeepSpeed | Self::TorchDistributed => is_sharded,
            }
    }
}

impl Marks {
    const STATE: Self = Self::bit(0);
    pub const WEIGHTS: Self = Self::bit(1);
    const DEEPSPEED: Self = Self::bit(2);
    const SHARD: Self = Self::bit(3);
    const METADATA: Self = Self::bit(4);
    /// A model that somebody made from the checkpoint, and put in it.
    pub const EXPORT: Self = Self::bit(5);

    const fn bit(number: u8) -> Self {
        Self { bits: 1 << number, parts: (0, 0) }
    }

    pub fn of(file: &str) -> Self {
        let is_weights = [".safetensors", LIGHTNING].iter().any(|end| file.ends_with(end))
            || (file.ends_with(".bin")
                && ["pytorch_model", "adapter_model"].iter().any(|start| file.starts_with(start)));
        let parts = || Some((1, file.rsplit_once("-of-")?.1.split('.').next()?.parse().ok()?));
        match file {
            TRAINER_STATE => Self::STATE,
            ".metadata" => Self::METADATA,
            _ if is_weights => Self { parts: parts().unwrap_or_default(), ..Self::WEIGHTS },
            _ if file.ends_with("model_states.pt") => Self::DEEPSPEED,
            _ if file.ends_with(".distcp") => Self::SHARD,
            _ => Self::default(),
        }
    }

    /// Of the file at `path` within a checkpoint.
    pub fn within(path: &str) -> Self {
        let is_export = EXPORTS.iter().any(|word| path.contains(word));
        if is_export { Self::EXPORT } else { Self::default() }
    }

    pub fn with(self, other: Self) -> Self {
        let parts = (self.parts.0.saturating_add(other.parts.0), self.parts.1.max(other.parts.1));
        Self { bits: self.bits | other.bits, parts }
    }

    pub fn has(self, other: Self) -> bool {
        self.bits & other.bits != 0
    }
}

/// The innermost checkpoint on `path`, but for the DeepSpeed folder that another trainer puts in its own.
pub(crate) fn locate(path: &str) -> Option<Place<'_>> {
    let (folders, file) = split_last(path);
    let own_file = file.ends_with(LIGHTNING).then_some(Place { run: folders, name: file });
    if own_file.is_some() && step_of(file).is_some() {
        return own_file;
    }
    let is_checkpoint = |name: &str| is_numbered(name) || name.trim_end_matches('/').ends_with(LIGHTNING);
    let mut outward =
        std::iter::successors(Some(split_last(folders)), |(above, _)| (!above.is_empty()).then(|| split_last(above)));
    let found = outward.find(|(above, name)| {
        is_checkpoint(name) && !(name.starts_with("global_step") && is_checkpoint(split_last(above).1))
    });
    // A bare number may be a date or a version, so only a shard shows that it is a step.
    let is_bare = |(_, name): &(&str, &str)| {
        Marks::of(file).has(Marks::SHARD.with(Marks::METADATA)) && name.trim_end_matches('/').parse::<u64>().is_ok()
    };
    Some(split_last(folders)).filter(is_bare).or(found).map(|(run, name)| Place { run, name }).or(own_file)
}

/// The folders of `path`, and its last part with any slash that ends it.
pub(crate) fn split_last(path: &str) -> (&str, &str) {
    path.split_at(path.strip_suffix('/').unwrap_or(path).rfind('/').map_or(0, |slash| slash + 1))
}

fn is_numbered(name: &str) -> bool {
    let name = name.trim_end_matches('/');
    let word = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let letters = || word.bytes().filter(|letter| !b"-_=".contains(letter));
    word.len() < name.len() && COUNTERS.iter().any(|counter| letters().eq(counter.bytes()))
}

/// The number by which a run's checkpoints are in order.
pub(crate) fn step_of(name: &str) -> Option<u64> {
    let name = name.trim_end_matches('/');
    let after = |word: &str| {
        let rest = name.rsplit_once(word)?.1.trim_start_matches(['=', '-', '_']);
        rest[..rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len())].parse().ok()
    };
    if name.ends_with(LIGHTNING) {
        after("step").or_else(|| after("epoch"))
    } else {
        let is_date =
            |digits: &&str| digits.len() >= 8 && ["201", "202", "203"].iter().any(|start| digits.starts_with(start));
        Some(name.trim_start_matches(|letter: char| !letter.is_ascii_digit()))
            .filter(|digits| !is_date(digits))?
            .parse()
            .ok()
    }
}

/// A name without its step, epoch, metrics and version. Other numbers, such as that of a fold, tell series apart.
pub(crate) fn series_of(name: &str) -> String {
    let (mut rest, mut series) = (name.trim_start_matches("tmp-"), String::new());
    while let Some(letter) = rest.chars().next() {
        let counts =
            ["=", "step", "epoch", "-v"].iter().any(|word| series.trim_end_matches(['-', '_']).ends_with(word));
        let skipped =
            if counts || !name.contains(LIGHTNING) { number_at(rest).map_or(0, |(_, length)| length) } else { 0 };
        series.extend((skipped == 0).then_some(letter));
        rest = &rest[skipped.max(letter.len_utf8())..];
    }
    series
}

/// The longest number with which `text` starts, and its length.
fn number_at(text: &str) -> Option<(f64, usize)> {
    let most = text.find(|letter: char| !letter.is_ascii_digit() && !"-.e".contains(letter)).unwrap_or(text.len());
    let ends = (1..=most.min(32)).rev().filter(|end| text[..*end].ends_with(|last: char| last.is_ascii_digit()));
    ends.into_iter().find_map(|end| Some((text[..end].parse().ok()?, end)))
}

/// The metrics in a Lightning name, such as the `val_loss` of `epoch=3-val_loss=0.21.ckpt`.
pub(crate) fn metrics_in(name: &str) -> impl Iterator<Item = (&str, f64)> {
    let stem = name.trim_end_matches('/').trim_end_matches(LIGHTNING);
    let pairs = stem
        .match_indices('=')
        .filter_map(move |(at, _)| Some((stem[..at].rsplit('-').next()?, number_at(&stem[at + 1..])?.0)));
    pairs.filter(|(key, _)| !key.ends_with("step") && !key.ends_with("epoch"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_belongs_to_the_checkpoint_that_its_trainer_made() {
        let cases = [
            ("a/checkpoint-500/model.safetensors", Some(("a/", "checkpoint-500/", Some(500)))),
            ("a/checkpoint-500/global_step500/mp_rank_00_model_states.pt", Some(("a/", "checkpoint-500/", Some(500)))),
            ("epoch-10/checkpoint-7/x", Some(("epoch-10/", "checkpoint-7/", Some(7)))),
            ("global_step20/x", Some(("", "global_step20/", Some(20)))),
            ("a/epoch=2-step=300.ckpt", Some(("a/", "epoch=2-step=300.ckpt", Some(300)))),
            ("a/epoch=2.ckpt/checkpoint/x", Some(("a/", "epoch=2.ckpt/", Some(2)))),
            ("a/last.ckpt", Some(("a/", "last.ckpt", None))),
            ("a/step_9/model/__0_0.distcp", Some(("a/", "step_9/", Some(9)))),
            ("a/1200/__0_0.distcp", Some(("a/", "1200/", Some(1200)))),
            ("models/20260101/__0_0.distcp", Some(("models/", "20260101/", None))),
            ("data/2026/part.parquet", None),
            ("a/checkpoint-best/x", None),
            ("checkpoint-5", None),
        ];
        for (path, expected) in cases {
            assert_eq!(locate(path).map(|place| (place.run, place.name, step_of(place.name))), expected, "{path}");
        }
    }

    #[test]
    fn a_lightning_name_gives_its_metrics() {
        assert_eq!(metrics_in("m-epoch=3-step=9-val_loss=-0.21-v1.ckpt").collect::<Vec<_>>(), [("val_loss", -0.21)]);
        assert_eq!(metrics_in("val_loss=9e-05-epoch=3.ckpt").collect::<Vec<_>>(), [("val_loss", 9e-5)]);
    }

    #[test]
    fn only_steps_and_metrics_differ_within_a_series() {
        assert_eq!(series_of("fold1-epoch=4-loss=1e-03.ckpt"), series_of("fold1-epoch=12-loss=0.5.ckpt"));
        assert_ne!(series_of("fold1-epoch=4.ckpt"), series_of("fold2-epoch=4.ckpt"));
        assert_eq!(series_of("tmp-checkpoint-5/"), series_of("checkpoint-1000/"));
    }
}
