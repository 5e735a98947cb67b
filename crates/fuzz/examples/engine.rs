//! Runs the target that `$TARGET` names under libFuzzer. `scripts/fuzz` builds it.

#![no_main]

use std::sync::LazyLock;

use gpuspend_fuzz::{Check, TARGETS};

static CHECK: LazyLock<Check> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap_or_default();
    TARGETS
        .into_iter()
        .find(|(target_name, _)| *target_name == name)
        .expect("TARGET should name a folder of crates/fuzz/corpus")
        .1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
