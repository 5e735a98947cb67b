//! A layout that is neither terminal nor Markdown. Its text is raw: each rendering makes it safe in its own way.

/// Blocks, top to bottom.
#[derive(Default)]
pub struct Page(pub(crate) Vec<Block>);

pub(crate) enum Block {
    Title(String),
    Heading(String),
    /// Lines that belong together. Each is wrapped.
    Lines(Vec<Text>),
    Table(Table),
    /// Entries with a lead and some indented lines.
    List(Vec<Item>),
    /// A language, and text of ours in it.
    Code(&'static str, String),
}

#[derive(Clone)]
pub(crate) struct Text {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tone {
    Plain,
    Strong,
    Faint,
    Alarm,
    /// The colour of a bucket, by its place among them.
    Bucket(usize),
}

pub(crate) struct Item {
    pub lead: Text,
    pub lines: Vec<Text>,
}

pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Text>>,
    /// In the terminal it is a summary: no header, and one line a row.
    pub is_summary: bool,
}

pub(crate) struct Column {
    pub title: String,
    pub is_number: bool,
}

impl Page {
    pub(crate) fn add(&mut self, block: Block) {
        self.0.push(block);
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) {
        self.add(Block::Heading(text.into()));
    }

    pub(crate) fn line(&mut self, text: impl Into<Text>) {
        self.add(Block::Lines(vec![text.into()]));
    }
}

impl Tone {
    pub(crate) fn of(self, text: impl Into<String>) -> Text {
        Text { text: text.into(), tone: self }
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Tone::Plain.of(text)
    }
}

impl Table {
    /// A title that starts with `>` is that of a column of numbers.
    pub(crate) fn new<T: AsRef<str>>(
        titles: impl IntoIterator<Item = T>,
        rows: impl IntoIterator<Item = Vec<Text>>,
    ) -> Self {
        let column = |title: T| Column {
            title: title.as_ref().trim_start_matches('>').to_owned(),
            is_number: title.as_ref().starts_with('>'),
        };
        Self { columns: titles.into_iter().map(column).collect(), rows: rows.into_iter().collect(), is_summary: false }
    }

    pub(crate) fn summary(self) -> Self {
        Self { is_summary: true, ..self }
    }
}
