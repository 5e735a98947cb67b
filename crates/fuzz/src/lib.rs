//! What must hold of each parser, whatever its input. A check fails by panicking.
//!
//! `corpus/TARGET` has the seeds of each, and every input that once failed. The tests run those, and
//! `scripts/fuzz` searches on from them.

mod metrics;
mod plain_chunk;
mod typed;

/// Panics if the parser mishandles these bytes.
pub type Check = fn(&[u8]);

/// Each check, by the name of its folder in `corpus`.
pub const TARGETS: [(&str, Check); 10] = [
    ("chunks", metrics::chunk),
    ("exports", metrics::export),
    ("frames", metrics::frames),
    ("text", metrics::text),
    ("replies", metrics::reply),
    ("quantities", typed::quantity),
    ("windows", typed::window),
    ("questions", typed::question),
    ("model-configs", typed::model_config),
    ("manifests", typed::manifests),
];

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;

    fn corpus(name: &str) -> Vec<Vec<u8>> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        let mut inputs: Vec<_> =
            fs::read_dir(folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
        inputs.sort();
        inputs
    }

    #[test]
    fn every_seed_and_finding_passes_its_check() {
        for (name, check) in TARGETS {
            assert!(!corpus(name).is_empty(), "{name}");
            corpus(name).iter().for_each(|input| check(input));
        }
    }

    #[test]
    fn so_do_damaged_copies_of_them() {
        for (name, check) in TARGETS {
            let config =
                Config { rng_seed: RngSeed::Fixed(1), cases: 500, failure_persistence: None, ..Config::default() };
            let damage = prop::collection::vec(any::<(Index, u8)>(), 1..4);
            let outcome = TestRunner::new(config).run(&(select(corpus(name)), damage), |(mut input, damage)| {
                let length = input.len();
                damage.into_iter().for_each(|(place, byte)| input[place.index(length)] = byte);
                check(&input);
                Ok(())
            });
            assert!(outcome.is_ok(), "{name}: {outcome:?}");
        }
    }
}
