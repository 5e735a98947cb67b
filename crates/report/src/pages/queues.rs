use super::{gaps, opening};
use crate::documents::{NeverFits, QueueRow, Queues, QueuesWhatIf, WaitHours};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, compact, counted, gpus, hours};
use crate::{Detail, Render};

const MOST_ROWS: usize = 100;

impl Render for Queues {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("GPU queues", &self.header);
        self.add_figures(&mut page);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |row: &QueueRow| -> Vec<(&str, Field)> {
            vec![
                ("cluster", (&row.cluster).into()),
                ("queue", (&row.name).into()),
                ("cohort", row.cohort.as_ref().into()),
                ("quota_gpus", row.quota_gpus.into()),
                ("gpu_hours", row.gpu_hours.into()),
                ("cost", row.cost.into()),
                ("borrowed_gpu_hours", row.borrowed_gpu_hours.into()),
                ("jobs", (row.jobs as f64).into()),
                ("jobs_waiting", (row.jobs_waiting as f64).into()),
                ("mean_wait_hours", row.wait_hours.map(|waits| waits.mean).into()),
                ("median_wait_hours", row.wait_hours.map(|waits| waits.median).into()),
                ("p95_wait_hours", row.wait_hours.map(|waits| waits.p95).into()),
                ("quota_waiting_gpu_hours", row.waiting_gpu_hours.quota.into()),
                ("fragmentation_waiting_gpu_hours", row.waiting_gpu_hours.fragmentation.into()),
                ("capacity_waiting_gpu_hours", row.waiting_gpu_hours.capacity.into()),
                ("stranded_gpu_hours", row.stranded.gpu_hours.into()),
                (
                    "what_if_mean_wait_hours",
                    row.what_if.as_ref().and_then(|what_if| what_if.wait_hours).map(|waits| waits.mean).into(),
                ),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ]
        };
        Sheet::of(&["cluster", "queue"], self.queues.iter().map(row))
    }
}

impl Queues {
    /// Who waits longest, and what stood free meanwhile.
    pub(crate) fn headline(&self) -> String {
        let means = self.queues.iter().filter_map(|row| Some((row, row.wait_hours?.mean)));
        let longest = means.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, mean)| *mean >= 1.0 / 60.0);
        let longest =
            longest.map(|(row, mean)| format!("Jobs in {} wait longest: {} on average. ", row.name, wait(Some(mean))));
        let waiting: f64 = self.queues.iter().map(|row| row.waiting_gpu_hours.all()).sum();
        let idle = self.idle_while_waiting;
        let sums = match waiting {
            ..0.05 => "No job was seen waiting for GPUs.".to_owned(),
            _ if idle.gpu_hours < 0.05 => format!(
                "Jobs waited for {} GPU-hours, and no GPU that they could have used stood free.",
                hours(waiting)
            ),
            _ => format!(
                "Jobs waited for {} GPU-hours. Meanwhile {} GPU-hours that they could have used stood free, and cost {}.",
                hours(waiting),
                hours(idle.gpu_hours),
                self.money_format().cost(idle)
            ),
        };
        longest.unwrap_or_default() + &sums
    }

    /// All between the title and the gaps.
    pub(crate) fn add_figures(&self, page: &mut Page) {
        page.line(Tone::Strong.of(self.headline()));
        if self.header.filters.is_empty() && self.queues.iter().all(|row| row.system.is_none() && row.name == "(none)")
        {
            page.line("No queue was found. gpuspend reads those of Kueue, Volcano, KAI and Slurm, and ResourceQuotas.");
        }
        let known = |figure: Option<f64>, words: fn(f64) -> String| figure.map_or("-".to_owned(), words);
        self.add_table(page, &[">quota", ">GPU-hours", ">borrowed", ">jobs", ">wait", ">median", ">p95"], |row| {
            let sizes = [
                known(row.quota_gpus, gpus),
                hours(row.gpu_hours),
                known(row.borrowed_gpu_hours, hours),
                row.jobs.to_string(),
            ];
            Some(sizes.into_iter().chain(waits(row.wait_hours)).collect())
        });
        let has_waiting = |row: &QueueRow| row.waiting_gpu_hours.all() + row.stranded.gpu_hours >= 0.05;
        if self.queues.iter().any(has_waiting) {
            page.heading("GPU-hours of waiting, by cause");
            self.add_table(page, &[">quota", ">fragmentation", ">capacity", ">stranded quota"], |row| {
                let causes = row.waiting_gpu_hours.by_cause().map(|(_, waited)| waited);
                has_waiting(row).then(|| causes.into_iter().chain([row.stranded.gpu_hours]).map(hours).collect())
            });
        }
        if let Some(what_if) = &self.what_if {
            page.heading(if what_if.estimate { "Replayed waits (an estimate)" } else { "Replayed waits" });
            self.add_table(page, &[">unchanged", ">with the limits", ">median", ">p95", ">GPU-hours lost"], |row| {
                let replayed = row.what_if.as_ref().filter(|replayed| replayed.wait_hours.is_some())?;
                let unchanged = wait(replayed.unchanged_wait_hours.map(|waits| waits.mean));
                Some(
                    [unchanged]
                        .into_iter()
                        .chain(waits(replayed.wait_hours))
                        .chain([hours(replayed.lost_gpu_hours)])
                        .collect(),
                )
            });
            page.add(Block::Lines(self.outcome(what_if).into_iter().map(Text::from).collect()));
        }
        if !self.never_fit.is_empty() {
            page.heading("Jobs that no node or no quota could ever take");
            let row = |job: &NeverFits| {
                [job.subject.path(), job.queue.clone(), job.gpus.to_string(), job.largest_pod_gpus.to_string()]
                    .map(Text::from)
                    .into()
            };
            page.add(Block::Table(Table::new(
                ["job", "queue", ">GPUs", ">in one pod"],
                self.never_fit.iter().take(MOST_ROWS).map(row),
            )));
        }
        let still: usize = self.queues.iter().map(|row| row.jobs_waiting).sum();
        let still =
            (still > 0).then(|| format!("Still waiting, and counted for the time so far: {}.", counted(still, "job")));
        let more = (self.queues.len().max(self.never_fit.len()) > MOST_ROWS).then(|| "JSON has more rows.".to_owned());
        let notes: Vec<Text> =
            still.iter().chain(&more).chain(&self.caveats).map(|note| Tone::Faint.of(note)).collect();
        if !notes.is_empty() {
            page.add(Block::Lines(notes));
        }
    }

    /// Its name, and its cluster if another has the same.
    pub(crate) fn title(&self, row: &QueueRow) -> String {
        let has_namesake = self.queues.iter().any(|other| other.name == row.name && other.cluster != row.cluster);
        if has_namesake { format!("{} in {}", row.name, row.cluster) } else { row.name.clone() }
    }

    fn add_table(&self, page: &mut Page, titles: &[&str], figures: impl Fn(&QueueRow) -> Option<Vec<String>>) {
        let row = |row: &QueueRow| {
            figures(row).map(|figures| [self.title(row)].into_iter().chain(figures).map(Text::from).collect())
        };
        let rows: Vec<Vec<Text>> = self.queues.iter().filter_map(row).take(MOST_ROWS).collect();
        if !rows.is_empty() {
            page.add(Block::Table(Table::new(["queue"].iter().chain(titles), rows)));
        }
    }

    fn outcome(&self, what_if: &QueuesWhatIf) -> Vec<String> {
        let money_format = MoneyFormat::fitting(
            &self.header.currency,
            what_if.cost_per_wait_hour.or(what_if.cost_change).unwrap_or(0.0).abs(),
        );
        let change = match what_if.wait_hours_change {
            _ if what_if.recorded_mean_wait_hours.is_none() => {
                "No job's wait is known, so there is no answer.".to_owned()
            }
            -0.05..0.05 if what_if.cost_change > Some(0.0) => {
                "The jobs wait as long as before. If a quota holds them back, raise it too.".to_owned()
            }
            -0.05..0.05 => "The jobs of all queues together wait as long as before.".to_owned(),
            change => format!(
                "The jobs of all queues together wait {} hours {}.",
                hours(change.abs()),
                if change < 0.0 { "less" } else { "more" }
            ),
        };
        let cost = match what_if.cost_change {
            None => Some("Those nodes have no price.".to_owned()),
            Some(cost) => money_format
                .shows(cost)
                .then(|| format!("The nodes change the window's cost by {}.", money_format.signed(cost))),
        };
        let per_hour = what_if
            .cost_per_wait_hour
            .map(|cost| format!("An hour less of waiting costs {}.", money_format.money(cost)));
        let fidelity = what_if.recorded_mean_wait_hours.map(|recorded| {
            format!(
                "With nothing changed, the replay's mean wait is {}, and the record's {}.",
                wait(what_if.unchanged_mean_wait_hours),
                wait(Some(recorded))
            )
        });
        [Some(change), cost, per_hour, fidelity].into_iter().flatten().chain(what_if.doubts.iter().cloned()).collect()
    }

    fn money_format(&self) -> MoneyFormat<'_> {
        MoneyFormat::fitting(&self.header.currency, self.idle_while_waiting.cost)
    }
}

fn waits(waits: Option<WaitHours>) -> [String; 3] {
    waits.map_or([None; 3], |WaitHours { mean, median, p95 }| [mean, median, p95].map(Some)).map(wait)
}

fn wait(hours: Option<f64>) -> String {
    match hours {
        None => "-".to_owned(),
        Some(hours @ ..1.0) => format!("{:.0} min", hours * 60.0),
        Some(hours) => format!("{} h", compact(hours)),
    }
}
