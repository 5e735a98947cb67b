//! Files as people save them: dumps of metrics, lists of objects, tables and plain text.

mod cells;
mod document;
mod dumps;
mod error;
mod lists;
mod manifests;
mod opening;
mod sheets;
mod writing;

pub use self::dumps::{Dump, Timing, read_files, read_scrape};
pub use self::error::FileError;
use self::error::Problem;
pub use self::manifests::{Manifest, parse_manifests};
pub use self::opening::{SMALL_FILE, open_text, read_text};
pub use self::sheets::{Row, Rows, read_csv, read_sheet, sheets_at};
pub use self::writing::{Content, folder_of, replace, write_buffered};
