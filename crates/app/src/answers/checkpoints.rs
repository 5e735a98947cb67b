use std::cmp::Reverse;

use checkpoints::{Fate, Figures, Survey, Verdict};
use model::{Money, listed, rounded};
use report::documents::{Checkpoint, Checkpoints, Gap, Header, Portion, Run, Storage};
use settings::{Medium, Retention, Settings};

use crate::convert::bare_header;

/// What was found under a path or in a bucket.
pub(crate) struct Surveyed<'a> {
    /// The runs and their fates.
    pub survey: &'a Survey,
    /// What they lie on.
    pub medium: Medium,
    /// The policy that they were judged by.
    pub retention: &'a Retention,
    /// The folders that could not be listed.
    pub unreadable: &'a [String],
}

/// The runs with their size and cost, and `with_each` checkpoint too if that is asked.
pub(crate) fn checkpoints(surveyed: &Surveyed, settings: &Settings, with_each: bool) -> Checkpoints {
    let Surveyed { survey, medium, .. } = *surveyed;
    let checkpoint = |(name, checkpoint): (&str, &checkpoints::Checkpoint)| Checkpoint {
        name: name.to_string(),
        bytes: checkpoint.bytes,
        written: checkpoint.modified.to_string(),
        verdict: checkpoint.fate.verdict().as_str(),
        reason: checkpoint.fate.reason(),
    };
    let run = |run: &checkpoints::Run| Run {
        path: run.name().to_owned(),
        layout: run.layout.as_str(),
        state: run.state.as_str(),
        last_written: run.last_written.to_string(),
        storage: storage(&run.figures(survey.now), medium, settings),
        checkpoints: with_each.then(|| run.in_order().into_iter().map(checkpoint).collect()),
    };
    let mut runs: Vec<Run> = survey.runs.iter().map(run).collect();
    runs.sort_by_key(|run| Reverse(run.storage.all.bytes));
    Checkpoints {
        header: Header {
            complete: surveyed.unreadable.is_empty(),
            gaps: gaps(surveyed, settings),
            ..bare_header(Checkpoints::SCHEMA, settings)
        },
        root: survey.root.clone(),
        files: survey.files,
        other_bytes: survey.other_bytes,
        keep_last: surveyed.retention.keep_last.get(),
        total: storage(&survey.figures(), medium, settings),
        runs,
        lists: Vec::new(),
    }
}

fn storage(figures: &Figures, medium: Medium, settings: &Settings) -> Storage {
    let money = |money: Option<Money>| money.map(|money| rounded(money.amount()));
    let portion = |portion: checkpoints::Portion| Portion {
        count: portion.count,
        bytes: portion.bytes,
        monthly_cost: money(portion.monthly_cost(medium, settings)),
    };
    Storage {
        all: portion(figures.all()),
        growth_bytes: figures.growth_bytes,
        monthly_saving: money(figures.monthly_saving(medium, settings)),
        keep: portion(figures.under(Verdict::Keep)),
        archive: portion(figures.under(Verdict::Archive)),
        delete: portion(figures.under(Verdict::Delete)),
    }
}

fn gaps(Surveyed { survey, medium, retention, unreadable }: &Surveyed, settings: &Settings) -> Vec<Gap> {
    let (mut gaps, idle) = (Vec::new(), survey.idle_patterns(retention));
    let mut add = |code: &'static str, message: String, remedy: &str| {
        gaps.push(Gap { code: code.into(), message, remedy: remedy.to_owned(), affects: None })
    };
    if !unreadable.is_empty() {
        let message = format!("{} could not be listed, so what is there is in no figure.", listed(*unreadable));
        add("partial-read", message, "Run this as a user who may read it.");
    }
    if !idle.is_empty() {
        let message = format!("Under [checkpoints], nothing here matches {}.", listed(idle));
        add("no-match", message, "If it is meant to protect something here, fix it before you act on the lists.");
    }
    let key = if *medium == Medium::Volume { "volume_gib_month" } else { "bucket_gib_month" };
    let remedy = format!("Set {key} and archive_gib_month under [storage] in gpuspend.toml.");
    match [*medium, Medium::Archive].map(|medium| settings.storage_price(medium).map(|(_, is_listed)| is_listed)) {
        _ if survey.runs.is_empty() => {}
        [None, _] | [_, None] => add("unpriced", "Storage has no price in this currency.".to_owned(), &remedy),
        [Some(false), Some(false)] => {}
        _ => add(
            "estimated-price",
            "Storage that you have not priced is at AWS's list prices in us-east-1.".to_owned(),
            &remedy,
        ),
    }
    for (fate, runs) in survey.doubts() {
        let remedy = match fate {
            Fate::BestUnknown => {
                "Lightning keeps that inside its files. Name it in best under [checkpoints], or the run in without_best."
            }
            _ => "Look at them yourself: --all names them.",
        };
        add(
            "kept-in-doubt",
            format!("A checkpoint is kept if {}. That is so in {}.", fate.reason(), listed(runs)),
            remedy,
        );
    }
    gaps
}
