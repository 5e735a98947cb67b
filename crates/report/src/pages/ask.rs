//! The command that a question stands for, a sentence, and then that command's own page.

use crate::documents::{Answer, Asked};
use crate::page::{Block, Page, Tone};
use crate::render::csv::Sheet;
use crate::{Detail, Document, plain};

impl Document for Asked {
    fn page(&self, detail: Detail) -> Page {
        let mut page = Page::default();
        for own in self.earlier.iter().chain([&self.told]) {
            page.add(Block::Code("sh", plain(&own.line)));
            page.line(Tone::Strong.of(&own.sentence));
        }
        page.0.extend(self.answer.laid_out(detail).0.0);
        page
    }

    fn sheet(&self) -> Sheet {
        self.answer.laid_out(Detail::Brief).1
    }
}

impl Answer {
    /// Those that no command prints have no layout.
    pub(crate) fn laid_out(&self, detail: Detail) -> (Page, Sheet) {
        fn both(document: &impl Document, detail: Detail) -> (Page, Sheet) {
            (document.page(detail), document.sheet())
        }
        match self {
            Self::Audit(own) => both(own, detail),
            Self::Cost(own) => both(own, detail),
            Self::Plan(own) => both(own, detail),
            Self::Inspection(own) => both(own, detail),
            Self::Comparison(own) => both(own, detail),
            Self::Statement(own) => both(own, Detail::Full),
            Self::Doctor(own) => both(own, Detail::Full),
            Self::Rules(own) => both(own, detail),
            Self::Profile(_) | Self::Cards(_) | Self::Files(_) => {
                (Page::default(), Sheet { header: Vec::new(), rows: Vec::new() })
            }
        }
    }
}
