use std::fs::{DirEntry, File};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use model::Time;

use super::{Listed, Listing, read_small};
use crate::error::BlobError;

/// A folder. Links in it are noted, and not followed.
pub struct Disk(PathBuf);

impl Disk {
    /// The folder at `path`.
    pub fn open(path: &Path) -> Result<Self, BlobError> {
        let unreadable = |cause: String| BlobError::Unreadable { place: path.display().to_string(), cause };
        let root =
            fs::read_dir(path).and_then(|_| path.canonicalize()).map_err(|error| unreadable(error.to_string()))?;
        let is_plain = root.to_str().is_some_and(|text| !text.contains(char::is_control));
        if is_plain {
            Ok(Self(root))
        } else {
            Err(unreadable("its path can't be written on a line of a list".to_owned()))
        }
    }

    fn below(&self, path: &Path) -> Option<String> {
        let parts: Vec<_> = path.strip_prefix(&self.0).ok()?.iter().map(|part| part.to_string_lossy()).collect();
        Some(parts.join("/"))
    }

    fn visit(&self, entry: &DirEntry, folders: &mut Vec<PathBuf>, visit: &mut dyn FnMut(Listed)) -> io::Result<()> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() {
            folders.push(path);
        } else if kind.is_symlink() {
            let target = path
                .canonicalize()
                .ok()
                .and_then(|path| Some(self.below(&path)? + if path.is_dir() { "/" } else { "" }));
            target.iter().for_each(|target| visit(Listed::LinkTarget(target)));
        } else if kind.is_file() {
            let metadata = entry.metadata()?;
            let modified = Time(metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64);
            visit(Listed::File {
                path: &self.below(&path).unwrap_or_default(),
                bytes: metadata.len(),
                modified,
                is_cold: false,
            });
        }
        Ok(())
    }
}

impl Listing for Disk {
    fn root(&self) -> String {
        format!("{}/", self.0.to_string_lossy().trim_end_matches('/'))
    }

    fn list(&mut self, visit: &mut dyn FnMut(Listed)) -> Result<(), BlobError> {
        // A trainer may delete a checkpoint while it is listed.
        let unless_gone = |error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) };
        let mut folders = vec![self.0.clone()];
        while let Some(folder) = folders.pop() {
            let each = |entry: io::Result<DirEntry>| self.visit(&entry?, &mut folders, visit).or_else(unless_gone);
            if let Err(error) =
                fs::read_dir(&folder).and_then(|mut entries| entries.try_for_each(each)).or_else(unless_gone)
            {
                visit(Listed::Unreadable(format!("{} ({})", folder.display(), error.kind())));
            }
        }
        Ok(())
    }

    fn read(&mut self, path: &str) -> Option<Vec<u8>> {
        File::open(self.0.join(path)).and_then(read_small).ok()
    }
}
