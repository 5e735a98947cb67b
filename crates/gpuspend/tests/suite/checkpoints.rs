//! `checkpoints`, on a disk and in a real S3-compatible server.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::bucket::{KEYS, Minio};
use crate::support::prometheus::client;
use crate::support::proxy::Proxy;
use crate::support::{Outcome, Sandbox, assert_has, gap_codes};

/// Paths, each with its content and its age in days.
type Files = Vec<(String, String, u64)>;

fn files(folder: &str, names: &[&str], age: u64) -> Files {
    names.iter().map(|name| (format!("{folder}/{name}"), "x".repeat(1000), age)).collect()
}

/// Six checkpoints of 1,000 steps, of which the second is the best and the third was evaluated.
fn hugging_face(run: &str, max_steps: u64, age: u64) -> Files {
    let checkpoint = |step: u64| {
        let state = format!(
            r#"{{"global_step": {step}, "max_steps": {max_steps}, "save_steps": 1000, "best_model_checkpoint": "/out/checkpoint-2000",
                "log_history": [{{"step": 1000, "loss": NaN}}, {{"step": 2000, "eval_loss": 1}}, {{"step": 3000, "eval_loss": 2}}]}}"#
        );
        let folder = format!("{run}/checkpoint-{step}");
        files(&folder, &["model.safetensors", "optimizer.pt"], age).into_iter().chain([(
            format!("{folder}/trainer_state.json"),
            state,
            age,
        )])
    };
    (1..=6).flat_map(|number| checkpoint(number * 1000)).collect()
}

fn on_disk(sandbox: &Sandbox, files: &Files) {
    for (path, content, age) in files {
        let path = format!("runs/{path}");
        sandbox.write(&path, content);
        // The same moment for all of one age.
        let today = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs((today - age) * 86_400);
        File::options().write(true).open(sandbox.path(&path)).unwrap().set_modified(time).unwrap();
    }
}

/// The lines of a written list, below `root`.
fn list(sandbox: &Sandbox, name: &str, root: &str) -> Vec<String> {
    let text = fs::read_to_string(sandbox.path(&format!("lists/{name}.txt"))).unwrap();
    text.lines().map(|line| line.split_once(root).unwrap().1.to_owned()).collect()
}

#[test]
fn each_layout_keeps_its_last_its_best_and_whatever_is_in_doubt() {
    let sandbox = Sandbox::with_settings(
        "storage = { volume_gib_month = 1073741.824, archive_gib_month = 0 }
         checkpoints = { keep_last = 2, promoted = ['live/checkpoint-4000', 'typo'], without_best = ['plain'], abandoned = ['given-up'] }",
    );
    let mut all = [
        hugging_face("live", 9000, 0),
        hugging_face("abandoned", 9000, 40),
        hugging_face("given-up", 9000, 40),
        hugging_face("finished", 6500, 40),
    ]
    .concat();
    all.extend(files("live/checkpoint-7000", &["model.safetensors"], 0));
    all.extend(
        hugging_face("damaged", 9000, 40).into_iter().map(|(path, text, age)| (path, text[..20].to_owned(), age)),
    );
    for step in 1..=5 {
        all.extend(files(&format!("deepspeed/global_step{step}0"), &["mp_rank_00_model_states.pt"], 40));
        all.extend(files(
            &format!("torch/step-{step}"),
            &["__0_0.distcp", ".metadata"][..if step < 4 { 2 } else { 1 }],
            0,
        ));
        all.extend(files("scored", &[&format!("epoch={step}-val_loss=0.{}.ckpt", [0, 5, 1, 3, 4, 2][step])], 0));
        all.extend(["unscored", "plain"].iter().flat_map(|run| files(run, &[&format!("epoch={step}.ckpt")], 0)));
        all.extend(files(&format!("dataset/epoch_{step}"), &["part.parquet"], 40));
    }
    all.push(("deepspeed/latest".to_owned(), "global_step40\n".to_owned(), 40));
    all.extend(files("plain", &["epoch=2.ckpt.sha256"], 0));
    all.extend(files("finished/checkpoint-4000/tuned/step-1", &["__0_0.distcp", ".metadata"], 40));
    on_disk(&sandbox, &all);
    std::os::unix::fs::symlink(sandbox.path("runs/deepspeed/global_step10"), sandbox.path("runs/production")).unwrap();

    let report = sandbox.json("checkpoints runs --write lists");
    let deleted = [
        "abandoned/checkpoint-1000/",
        "abandoned/checkpoint-4000/",
        "deepspeed/global_step20/",
        "finished/checkpoint-1000/",
        "given-up/checkpoint-1000/",
        "given-up/checkpoint-4000/",
        "given-up/checkpoint-5000/",
        "given-up/checkpoint-6000/",
        "live/checkpoint-1000/",
        "plain/epoch=1.ckpt",
        "plain/epoch=3.ckpt",
        "torch/step-1/",
    ];
    assert_eq!(list(&sandbox, "delete", "/runs/"), deleted);
    let archived = [
        "abandoned/checkpoint-3000/",
        "finished/checkpoint-3000/",
        "given-up/checkpoint-3000/",
        "live/checkpoint-3000/",
        "scored/epoch=1-val_loss=0.5.ckpt",
        "scored/epoch=3-val_loss=0.3.ckpt",
    ];
    assert_eq!(list(&sandbox, "archive", "/runs/"), archived);
    let bytes = |paths: &[&str]| {
        all.iter()
            .filter(|(file, _, _)| paths.iter().any(|path| file.starts_with(path)))
            .map(|(_, content, _)| content.len())
            .sum::<usize>()
    };
    assert_eq!(report["total"]["delete"]["bytes"], bytes(&deleted));
    assert_eq!(report["total"]["monthly_saving"], (bytes(&deleted) + bytes(&archived)) as f64 / 1000.0);
    assert_eq!(gap_codes(&report), ["no-match", "kept-in-doubt", "kept-in-doubt", "kept-in-doubt", "kept-in-doubt"]);
    assert!(all.iter().all(|(path, ..)| sandbox.path(&format!("runs/{path}")).exists()));
    let text = sandbox.run("checkpoints runs --all").success();
    assert_has(&text, &["hugging-face", "lightning", "deepspeed", "pytorch-distributed", "perhaps being written"]);
    assert_eq!(text.lines().find(|line| line.chars().count() > 80), None);
}

#[test]
fn a_log_a_final_model_a_missing_part_or_an_export_keeps_checkpoints() {
    let sandbox = Sandbox::with_settings("checkpoints.keep_last = 1");
    let mut all = ["logging", "exported", "torn"].map(|run| hugging_face(run, 9000, 40)).concat();
    all.extend(files("logging/runs/a", &["events.out.tfevents.1"], 0));
    all.extend(files("exported", &["final/model.safetensors", "checkpoint-1000/merged/model.safetensors"], 40));
    all.extend(files("torn/checkpoint-6000", &["model-00001-of-00002.safetensors"], 0));
    on_disk(&sandbox, &all);
    sandbox.run("checkpoints runs --write lists").success();
    let deleted = [("exported", [4, 5].as_slice()), ("logging", &[1, 4, 5]), ("torn", &[1, 4])];
    let paths =
        deleted.iter().flat_map(|(run, steps)| steps.iter().map(move |step| format!("{run}/checkpoint-{step}000/")));
    assert_eq!(list(&sandbox, "delete", "/runs/"), paths.collect::<Vec<_>>());
}

#[test]
fn a_run_that_was_started_afresh_or_is_being_copied_keeps_its_newest_whole_checkpoint() {
    let sandbox = Sandbox::new();
    let mut all = [hugging_face("afresh", 9000, 9), hugging_face("copied", 9000, 0)].concat();
    all.iter_mut().filter(|(file, _, _)| file.starts_with("afresh/checkpoint-1000/")).for_each(|(_, _, age)| *age = 0);
    all.retain(|(file, _, _)| *file != "copied/checkpoint-6000/optimizer.pt");
    on_disk(&sandbox, &all);
    sandbox.run("checkpoints runs --keep-last 1 --write lists").success();
    let deleted =
        ["afresh/checkpoint-4000/", "afresh/checkpoint-5000/", "copied/checkpoint-1000/", "copied/checkpoint-4000/"];
    assert_eq!(list(&sandbox, "delete", "/runs/"), deleted);
}

#[test]
fn a_bucket_is_listed_page_by_page_and_its_own_rules_are_kept() {
    let (minio, sandbox) = (Minio::start(), Sandbox::new());
    let mut all = hugging_face("a%20run%2B%26%C3%A9", 9000, 0);
    all.extend(
        (0..2100).flat_map(|shard| files(&format!("z/step-{}", shard / 420 + 1), &[&format!("__{shard}_0.distcp")], 0)),
    );
    all.extend((1..=5).flat_map(|step| files(&format!("z/step-{step}"), &[".metadata"], 0)));
    all.par_iter().for_each(|(path, content, _)| minio.put(&format!("/runs/{path}"), content.clone().into()));
    minio.put("/runs-of-others/checkpoint-1/model.safetensors", "x".into());
    let run = |url: &str| {
        Outcome::of(
            sandbox.command(&format!("checkpoints s3://models/runs --endpoint {url} --write lists -o json")).envs(KEYS),
        )
    };
    let rules = |name: &str| {
        serde_json::from_str::<Value>(&fs::read_to_string(sandbox.path(&format!("lists/{name}.json"))).unwrap())
            .unwrap()["Rules"]
            .clone()
    };

    assert_eq!(run(&minio.url).json()["files"], all.len());
    assert_eq!(list(&sandbox, "delete", "s3://models/runs/"), ["a run+&é/checkpoint-1000/", "z/step-1/", "z/step-2/"]);
    assert_eq!(list(&sandbox, "archive", "s3://models/runs/"), ["a run+&é/checkpoint-3000/"]);
    let ours = rules("lifecycle");
    let effect = |rule: &Value| {
        json!([
            rule["Filter"]["Prefix"],
            rule.as_object().unwrap().keys().find(|key| !["ID", "Status", "Filter"].contains(&key.as_str()))
        ])
    };
    let expected =
        json!([["runs/", "AbortIncompleteMultipartUpload"], ["runs/a run+&é/checkpoint-3000/", "Transitions"],]);
    assert_eq!(ours.as_array().unwrap().iter().map(effect).collect::<Value>(), expected);

    let rule = |id, prefix| {
        format!(
            "<Rule><ID>{id}</ID><Status>Enabled</Status><Filter><Prefix>{prefix}</Prefix></Filter><Expiration><Days>90</Days></Expiration></Rule>"
        )
    };
    minio.put(
        "?lifecycle=",
        format!(
            "<LifecycleConfiguration>{}{}</LifecycleConfiguration>",
            rule("logs", "logs/"),
            rule("gpuspend-0", "runs/gone/")
        )
        .into(),
    );
    run(&minio.url).success();
    let listed =
        json!({ "ID": "logs", "Status": "Enabled", "Filter": { "Prefix": "logs/" }, "Expiration": { "Days": 90 } });
    assert_eq!(rules("lifecycle"), [listed].iter().chain(ours.as_array().unwrap()).cloned().collect::<Value>());

    assert!(minio.folder().join("runs/z/step-1/.metadata").exists());

    let faulty = |listing: &'static str| {
        Proxy::to(&minio.url, client(), move |exchange| match exchange.path.contains("lifecycle") {
            true => exchange.answer(403, "application/xml", "<Error><Code>AccessDenied</Code></Error>"),
            false => exchange.answer(200, "application/xml", listing),
        })
    };
    for listing in [
        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<ListBucketResult><Contents>",
        "<html></html>",
    ] {
        run(&faulty(listing).url).assert_error(1, &["can't read s3://models/runs/"]);
        assert!(sandbox.path("lists/lifecycle.json").exists());
    }
    assert_has(&run(&faulty("<ListBucketResult/>").url).stderr, &["AccessDenied", "not merged"]);
    assert!(!sandbox.path("lists/lifecycle.json").exists() && rules("rules-to-add")[0]["Filter"]["Prefix"] == "runs/");

    let wrong = [KEYS[0], ("AWS_SECRET_ACCESS_KEY", "wrong")];
    let line = |url: &str| format!("checkpoints {url} --endpoint {}", minio.url);
    Outcome::of(sandbox.command(&line("s3://models")).envs(wrong)).assert_error(1, &["SignatureDoesNotMatch"]);
    Outcome::of(sandbox.command(&line("s3://nothing")).envs(KEYS)).assert_error(1, &["NoSuchBucket"]);
    Outcome::of(sandbox.command(&line("gs://models")).envs(KEYS)).assert_error(2, &["s3://BUCKET/PREFIX"]);
    sandbox.run("checkpoints nowhere").assert_error(1, &["can't read nowhere"]);
}
