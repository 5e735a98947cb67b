//! Where a result goes, and in which format.

use std::io;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use app::{Error, Result};
use clap::ValueEnum;
use files::{Content, folder_of, write_buffered};
use report::documents::{Document, Header};
use report::{Detail, Format, Render};
use tracing::{info, warn};

use crate::cli::Output;

const PIPE_COLUMNS: usize = 80;
const COLUMNS: std::ops::RangeInclusive<usize> = 40..=400;

pub(crate) struct Destination {
    output: Output,
    format: Format,
    file: Option<PathBuf>,
}

impl Destination {
    /// Checks `file` now, so that a long read is not thrown away over a mistyped folder.
    pub fn new<'a>(
        output: Option<Output>,
        file: Option<&Path>,
        mut inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<Self> {
        if let Some(file) = file {
            let refuse = |reason| Err(Error::usage(format!("can't save to {}: {reason}", file.display())));
            if file.is_dir() {
                return refuse("it is a folder. Name a file in it");
            }
            if !folder_of(file).is_dir() {
                return refuse("its folder does not exist");
            }
            if file
                .canonicalize()
                .is_ok_and(|path| inputs.any(|input| input.canonicalize().is_ok_and(|input| input == path)))
            {
                return refuse("it is one of this command's inputs");
            }
        }
        let by_extension = || match file
            .and_then(Path::extension)
            .map(|extension| extension.to_string_lossy().to_lowercase())
            .as_deref()
        {
            None | Some("txt" | "log") => Ok(Output::Table),
            Some(other) => Output::from_str(other, true).map_err(|_| {
                Error::usage(format!(
                    "`.{other}` names no format. Use .txt, .json, .md, .csv, .html or .parquet, or add -o"
                ))
            }),
        };
        let output = output.map_or_else(by_extension, Ok)?;
        if output == Output::Parquet && file.is_none() && io::stdout().is_terminal() {
            return Err(Error::usage("Parquet is not text. Add --save FILE"));
        }
        let format = match output {
            Output::Table => Format::Terminal(if file.is_some() { PIPE_COLUMNS } else { terminal_columns() }),
            Output::Json => Format::Json,
            Output::Markdown => Format::Markdown,
            Output::Html => Format::Html,
            Output::Csv | Output::Focus | Output::Parquet => Format::Csv,
        };
        Ok(Self { output, format, file: file.map(Path::to_owned) })
    }

    /// Whether only a statement can be written so.
    pub fn is_for_statements(&self) -> bool {
        matches!(self.output, Output::Focus | Output::Parquet)
    }

    /// A table of rows has no place for gaps, so they go to standard error.
    pub fn warn_of_gaps(&self, header: &Header) {
        if self.is_csv() {
            header.gaps.iter().for_each(|gap| warn!("{} {}", gap.message, gap.remedy));
        }
    }

    pub fn write(&self, document: &impl Render, detail: Detail) -> Result<()> {
        match self.format {
            // It has every finding, so as one text it could take more memory than the history.
            Format::Json => self.stream(&|out| report::write_json(document, out)),
            format => self.write_text(&document.render(format, detail).map_err(Error::failed)?),
        }
    }

    pub fn is_csv(&self) -> bool {
        self.format == Format::Csv
    }

    pub fn is_html(&self) -> bool {
        self.format == Format::Html
    }

    pub fn write_text(&self, text: &str) -> Result<()> {
        if self.file.is_none() {
            print(text)
        } else {
            self.write_bytes(anstream::adapter::strip_str(text).to_string().as_bytes())
        }
    }

    /// Writes the result of a request. The rows of an audit and of `doctor` have their gaps among them.
    pub fn write_document(&self, document: &Document, detail: Detail) -> Result<()> {
        if !matches!(document, Document::Audit(_) | Document::Doctor(_)) {
            self.warn_of_gaps(document.header());
        }
        match (document, self.output) {
            (Document::Statement(statement), Output::Focus) => {
                self.write_bytes(statement.focus_csv().map_err(Error::failed)?.as_bytes())
            }
            (Document::Statement(statement), Output::Parquet) => {
                self.write_bytes(&statement.focus_parquet().map_err(Error::failed)?)
            }
            _ => self.write(document, detail),
        }
    }

    fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.stream(&|out| out.write_all(bytes))
    }

    fn stream(&self, content: Content) -> Result<()> {
        let Some(file) = &self.file else { return send(io::stdout().lock(), content) };
        files::replace(file, content)
            .map_err(|error| Error::Failed(format!("can't save to {}: {error}", file.display())))?;
        info!("saved to {}", file.display());
        Ok(())
    }
}

pub(crate) fn print(text: &str) -> Result<()> {
    send(anstream::stdout().lock(), &|out| out.write_all(text.as_bytes()))
}

fn send(stdout: impl Write, content: Content) -> Result<()> {
    match write_buffered(content, stdout) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Error::Failed(format!("can't write to standard output: {error}"))),
    }
}

fn terminal_columns() -> usize {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    stated.or_else(measured).unwrap_or(PIPE_COLUMNS).clamp(*COLUMNS.start(), *COLUMNS.end())
}
