//! Replaces a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Writes the content of a file.
pub type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Writes `content` to `out` through a buffer.
pub fn write_buffered(content: Content, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    content(&mut out).and_then(|()| out.flush())
}

/// Writes beside `file` and then renames, so that a full disk leaves the old file whole.
pub fn replace(file: &Path, content: Content) -> io::Result<()> {
    let existing = fs::metadata(file).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write_buffered(content, fs::File::create(file)?);
    }
    let target = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    // A plain new file has the permissions that the user's umask gives, which a temporary one does not.
    let mut draft =
        tempfile::Builder::new().prefix(".gpuspend").make_in(folder_of(&target), |path| fs::File::create_new(path))?;
    write_buffered(content, &mut draft)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(target).map(drop).map_err(|error| error.error)
}

/// The folder that holds `file`.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
