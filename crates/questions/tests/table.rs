//! Each line of `table.txt` is a question and its reading. The readings are model-labelled.

use gpuspend_questions::{Context, EXAMPLES, Fleet, Reading, read};

/// Names that are on one line select the same GPU time.
const NAMES: &str = "
    cluster:research
    cluster:prod-east
    team:search namespace:search
    team:vision namespace:vision
    team:labs namespace:labs
    team:data namespace:data
    team:pretraining namespace:pretraining
    team:assistant namespace:assistant
    team:trust namespace:trust
    team:voice namespace:voice
    team:maps namespace:maps
    team:support namespace:support
    team:ads
    namespace:ads
    namespace:sandbox pool:sandbox
    namespace:monthly
    workload:chat model:meta-llama/Llama-3.3-70B-Instruct
    pool:chat
    pool:support
    pool:gpu
    pool:spot
    pool:h100
    pool:notebooks
    pool:speech
    pool:imaging
    workload:ocr
    workload:summarizer
    workload:embedder
    workload:ranker
    workload:transcriber
    workload:moderation
    workload:translator
    workload:base-13b
    workload:asr-training
    workload:segmenter
    workload:eval-harness
    workload:nightly-labels
    workload:base-7b
    workload:rlhf-scratch
    pod:chat-0
    node:canary-2ck4x
    gpu-model:H100
    gpu-model:A100-40GB
    gpu-model:A100-80GB
    gpu-model:A10G
    gpu-model:L4
    gpu-model:T4
    kind:Job
    kind:CronJob
    kind:PyTorchJob
    kind:Deployment
    kind:StatefulSet";

fn fleet() -> Fleet {
    let mut fleet = Fleet::default();
    for (extent, line) in (0..).zip(NAMES.lines()) {
        line.split_whitespace()
            .filter_map(|name| name.split_once(':'))
            .for_each(|(key, value)| fleet.add(key, value, extent));
    }
    fleet
}

/// It is a Friday.
fn context(fleet: &Fleet) -> Context<'_> {
    Context { fleet, today: jiff::civil::date(2026, 11, 20), currency: "USD" }
}

fn reading(question: &str, fleet: &Fleet) -> String {
    match read(question, context(fleet)) {
        Ok(Reading { request, focus, .. }) => format!("{} | {focus:?}", request.command().join(" ")),
        Err(refusal) => format!("{:?} {}", refusal.cause, refusal.words).trim().to_owned(),
    }
}

fn table() -> Vec<(&'static str, &'static str)> {
    include_str!("table.txt").lines().filter_map(|line| line.split_once(" => ")).collect()
}

#[test]
fn each_question_has_its_reading() {
    let (fleet, table) = (fleet(), table());
    let readings = table.iter().map(|(question, expected)| (question, expected, reading(question, &fleet)));
    let wrong: Vec<String> = readings
        .filter(|(_, expected, got)| **expected != *got)
        .map(|(question, _, got)| format!("{question} => {got}"))
        .collect();
    assert!(wrong.is_empty(), "these are read otherwise:\n{}", wrong.join("\n"));
    let refused = table.iter().filter(|(_, reading)| !reading.contains('|')).count();
    assert!(table.len() >= 150 && refused * 5 >= table.len(), "{refused} of {} are refused", table.len());
}

#[test]
fn the_examples_need_no_names() {
    EXAMPLES.iter().for_each(|example| assert!(reading(example, &Fleet::default()).contains('|'), "{example}"));
}

#[test]
fn a_word_that_is_not_known_changes_no_reading_and_is_never_passed_over_in_silence() {
    let fleet = fleet();
    for (question, expected) in table().into_iter().filter(|(question, _)| !question.contains("label")).step_by(7) {
        let words: Vec<&str> = question.split(' ').collect();
        for place in 0..=words.len() {
            let with = |more: &str| [&words[..place], &[more], &words[place..]].concat().join(" ");
            if let Ok(Reading { notes, .. }) = read(&with("zorblat"), context(&fleet)) {
                assert_eq!(reading(&with("zorblat"), &fleet), expected, "{}", with("zorblat"));
                assert!(!notes.is_empty(), "{}", with("zorblat"));
            }
            for name in ["for team zorblat", "in Zorblat", "on z100s"] {
                assert!(read(&with(name), context(&fleet)).is_err(), "{}", with(name));
            }
        }
    }
}

#[test]
fn no_mix_of_its_words_panics() {
    let (fleet, table) = (fleet(), table());
    let odd = ["`", "\"\"", "é-", "non-", "$", "%", "9999999999", "2026-13", "2099-Q0", "-", "?", "’s", "İ", "0", "/"];
    let words: Vec<&str> = table.iter().flat_map(|(question, _)| question.split(' ')).chain(odd.repeat(10)).collect();
    let mut seed = 1_usize;
    let mut next = || {
        seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345) % (1 << 31);
        seed >> 8
    };
    let answered = (0..1500).filter(|_| {
        let question: Vec<&str> = (0..1 + next() % 6).map(|_| words[next() % words.len()]).collect();
        read(&question.join(" "), context(&fleet)).is_ok()
    });
    assert!(answered.count() > 0);
}
