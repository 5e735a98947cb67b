//! Measures the memory of `checkpoints --write` on a real MinIO with a million objects.
//!
//! `OBJECTS` sets their number, and `FILES` how many make a checkpoint.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::{env, fs};

use support::Sandbox;
use support::bucket::{KEYS, Minio};
use support::server::run_measured;

const CHECKPOINTS_A_RUN: usize = 50;
/// Some file systems allow little more than this many links to a file.
const LINKS: usize = 50_000;
const MOST_MIB: f64 = 200.0;

fn main() {
    let number = |name, default: usize| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (objects, files, minio) = (number("OBJECTS", 1_000_000), number("FILES", 20), Minio::start());
    // A million uploads take most of an hour. MinIO keeps a small object in one file that does not hold its name.
    minio.put("/seed", "x".into());
    let mut original = minio.folder().join("seed/xl.meta");
    for index in 0..objects {
        let (run, step) = (index / files / CHECKPOINTS_A_RUN, index / files % CHECKPOINTS_A_RUN);
        let name = match index % files {
            _ if files == 1 => format!("epoch={step}-val_loss=0.{step}.ckpt"),
            0 => format!("step-{step}/.metadata"),
            shard => format!("step-{step}/__{shard}_0.distcp"),
        };
        let object = minio.folder().join(format!("runs/experiment-{run}/{name}/xl.meta"));
        fs::create_dir_all(object.parent().unwrap()).unwrap();
        if index % LINKS == 0 {
            fs::copy(&original, &object).unwrap();
            original = object;
        } else {
            fs::hard_link(&original, &object).unwrap();
        }
    }

    let home = Sandbox::new();
    let mut command = home.command(&format!("checkpoints s3://models/runs --endpoint {} --write lists", minio.url));
    command.envs(KEYS);
    let (report, seconds, mib) = run_measured(command);
    println!("{} objects in {} checkpoints: {seconds:.0} s in {mib:.0} MiB", report["files"], report["total"]["count"]);
    assert!(report["files"] == objects && report["total"]["count"] == objects.div_ceil(files) && mib < MOST_MIB);
}
