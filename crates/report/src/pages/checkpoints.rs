use super::{gaps, opening};
use crate::documents::{Checkpoint, Checkpoints, Portion, Run};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, counted, number, size};
use crate::{Detail, Render};

const BRIEF_RUNS: usize = 20;

impl Render for Checkpoints {
    fn page(&self, detail: Detail) -> Page {
        let (mut page, total) = (opening(&format!("Checkpoints in {}", self.root), &self.header), &self.total);
        let money_format = MoneyFormat { currency: &self.header.currency, decimals: 2 };
        let money = |amount: Option<f64>| amount.map_or("unpriced".to_owned(), |amount| money_format.money(amount));
        let others = format!(
            "Of {}, {} are in no checkpoint, and are left alone.",
            counted(self.files as usize, "file"),
            size(self.other_bytes)
        );
        if self.runs.is_empty() {
            page.add(Block::Lines(vec![
                "No checkpoint of Hugging Face, Lightning, DeepSpeed or PyTorch was found.".into(),
                others.into(),
            ]));
            gaps(&mut page, &self.header.gaps);
            return page;
        }
        let count = |portion: Portion| counted(portion.count as usize, "checkpoint");
        let monthly =
            total.all.monthly_cost.map(|cost| format!(", {} a month", money_format.money(cost))).unwrap_or_default();
        let saving = total
            .monthly_saving
            .map(|saving| format!(" That saves {} a month.", money_format.money(saving)))
            .unwrap_or_default();
        page.add(Block::Lines(vec![
            Tone::Strong.of(format!(
                "{} in {}: {}{monthly}.",
                count(total.all),
                counted(self.runs.len(), "run"),
                size(total.all.bytes)
            )),
            Tone::Strong.of(format!(
                "Archive {} and delete {}.{saving}",
                number(total.archive.count as f64, 0),
                number(total.delete.count as f64, 0)
            )),
            format!(
                "They grew by {} in the last month. Each run keeps its last {}, unless the settings give it up.",
                size(total.growth_bytes),
                self.keep_last
            )
            .into(),
            Tone::Faint.of(others),
        ]));
        let verdicts = [("keep", total.keep), ("archive", total.archive), ("delete", total.delete)];
        let row = |(name, portion): (&str, Portion)| {
            [name.to_owned(), number(portion.count as f64, 0), size(portion.bytes), money(portion.monthly_cost)]
                .map(Text::from)
                .into()
        };
        page.add(Block::Table(Table::new(["", ">checkpoints", ">size", ">a month"], verdicts.map(row))));

        let shown = if detail == Detail::Brief { BRIEF_RUNS } else { usize::MAX };
        let row = |Run { path, layout, state, storage: sizes, .. }: &Run| {
            let fates = format!("{}/{}/{}", sizes.keep.count, sizes.archive.count, sizes.delete.count);
            [
                path.clone(),
                (*layout).to_owned(),
                (*state).to_owned(),
                size(sizes.all.bytes),
                money(sizes.all.monthly_cost),
                fates,
            ]
            .map(Text::from)
            .into()
        };
        page.heading("Runs");
        page.add(Block::Table(Table::new(
            ["run", "layout", "state", ">size", ">a month", ">keep/arch./del."],
            self.runs.iter().take(shown).map(row),
        )));
        for (run, checkpoints) in self.runs.iter().filter_map(|run| Some((run, run.checkpoints.as_ref()?))) {
            let row = |checkpoint: &Checkpoint| {
                vec![
                    (&checkpoint.name).into(),
                    checkpoint.verdict.into(),
                    Tone::Faint.of(checkpoint.reason),
                    size(checkpoint.bytes).into(),
                ]
            };
            page.heading(&run.path);
            page.add(Block::Table(Table::new(["checkpoint", "verdict", "why", ">size"], checkpoints.iter().map(row))));
        }
        if detail == Detail::Brief {
            page.line(
                Tone::Faint.of("Nothing was changed. --all shows every checkpoint, and --write DIR saves the lists."),
            );
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    /// A row for each run, or for each checkpoint where those are listed.
    fn sheet(&self) -> Sheet {
        let figure = |count: u64| Field::from(count as f64);
        let rows = |run: &Run| -> Vec<Vec<(&str, Field)>> {
            let names = [("run", (&run.path).into()), ("layout", run.layout.into()), ("state", run.state.into())];
            let Some(checkpoints) = &run.checkpoints else {
                let storage = &run.storage;
                let counts = [
                    ("checkpoints", storage.all.count),
                    ("bytes", storage.all.bytes),
                    ("growth_bytes", storage.growth_bytes),
                    ("archive_bytes", storage.archive.bytes),
                    ("delete_bytes", storage.delete.bytes),
                ];
                let money = [
                    ("monthly_cost", storage.all.monthly_cost.into()),
                    ("monthly_saving", storage.monthly_saving.into()),
                    ("currency", (&self.header.currency).into()),
                ];
                return vec![
                    names.into_iter().chain(counts.map(|(name, count)| (name, figure(count)))).chain(money).collect(),
                ];
            };
            let row = |checkpoint: &Checkpoint| {
                let fields = [
                    ("checkpoint", (&checkpoint.name).into()),
                    ("bytes", figure(checkpoint.bytes)),
                    ("written", (&checkpoint.written).into()),
                    ("verdict", checkpoint.verdict.into()),
                    ("reason", checkpoint.reason.into()),
                ];
                names.clone().into_iter().chain(fields).collect()
            };
            checkpoints.iter().map(row).collect()
        };
        Sheet::of(&["run", "layout", "state"], self.runs.iter().flat_map(rows))
    }
}
