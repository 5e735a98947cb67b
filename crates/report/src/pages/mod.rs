//! How each document is laid out.

mod ask;
pub(crate) mod audit;
mod audit_sheet;
pub(crate) mod bill;
mod checkpoints;
mod collect;
mod commit;
mod compare;
pub(crate) mod cost;
pub(crate) mod digest;
mod doctor;
mod document;
mod estimate;
mod explain;
mod findings;
mod forecast;
mod guard;
pub(crate) mod inspect;
pub(crate) mod plan;
mod prices;
mod queues;
mod speed;
mod statement;
pub(crate) mod units;

use crate::documents::{Gap, Header};
use crate::page::{Block, Item, Page, Tone};

/// A page with its title, and whatever a reader must know before any figure.
fn opening(title: &str, header: &Header) -> Page {
    let mut page = Page::default();
    page.add(Block::Title(
        header.window.as_ref().map_or(title.to_owned(), |window| format!("{title}, {}", window.title)),
    ));
    let mut notes = Vec::new();
    notes.extend((!header.complete).then(|| {
        Tone::Alarm.of("INCOMPLETE: part of the data could not be read, so figures may be too small or misplaced.")
    }));
    notes.extend(
        header.synthetic.then(|| Tone::Faint.of("Synthetic demo data: an invented fleet at real list prices.")),
    );
    notes.extend(
        header
            .holes()
            .next()
            .map(|_| Tone::Alarm.of("Part of the time has no data, or is known less well. See the gaps.")),
    );
    notes.extend((!header.filters.is_empty()).then(|| format!("Only where {}.", header.filters.join(" and ")).into()));
    if !notes.is_empty() {
        page.add(Block::Lines(notes));
    }
    page
}

fn gaps(page: &mut Page, gaps: &[Gap]) {
    if !gaps.is_empty() {
        page.heading("Gaps, and how to close them");
        let item = |gap: &Gap| Item {
            lead: Tone::Strong.of(&*gap.code),
            lines: vec![(&gap.message).into(), Tone::Faint.of(&gap.remedy)],
        };
        page.add(Block::List(gaps.iter().map(item).collect()));
    }
}
