//! The command that a question stands for, a sentence, and then that command's own page.

use crate::documents::Asked;
use crate::page::{Block, Page, Tone};
use crate::render::csv::Sheet;
use crate::{Detail, Render, plain};

impl Render for Asked {
    fn page(&self, detail: Detail) -> Page {
        let mut page = Page::default();
        for told in self.earlier.iter().chain([&self.told]) {
            page.add(Block::Code("sh", plain(&told.line)));
            page.line(Tone::Strong.of(&told.sentence));
        }
        page.0.extend(self.answer.page(detail).0);
        page
    }

    fn sheet(&self) -> Sheet {
        self.answer.sheet()
    }
}
