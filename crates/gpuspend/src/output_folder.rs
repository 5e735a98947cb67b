//! The folder of `--write`. An index lists the files that were written there, each with a hash, so that a later
//! run replaces only those that are still as it left them.
//!
//! A step may have been applied, and its undo can't be made again from the changed cluster. So a subfolder that a
//! write would change or drop is moved to `earlier`, whole.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use app::{Error, Result};
use files::folder_of;
use model::fingerprint;
use report::documents::File;

const INDEX: &str = ".gpuspend-files";
const EARLIER: &str = "earlier";

pub(crate) struct OutputFolder {
    pub path: PathBuf,
    /// The index's first line. It names the command, so that none replaces another's files.
    header: String,
}

/// The hash of each file, by its path.
type Listed = BTreeMap<String, String>;

/// What has been done to the folder, so that it can be taken back.
enum Change {
    Made(PathBuf),
    Moved { from: PathBuf, to: PathBuf },
}

impl OutputFolder {
    /// Checks the place now, so that a long read is not thrown away over a mistyped path.
    pub fn new(path: &Path, command: &str) -> Result<Self> {
        if path.symlink_metadata().is_ok() && !path.is_dir() {
            return Err(Error::usage(format!("can't write to {}: it is not a folder", path.display())));
        }
        if !path.is_dir() && !folder_of(path).is_dir() {
            return Err(Error::usage(format!("can't write to {}: the folder above it does not exist", path.display())));
        }
        let header = format!("# gpuspend {command} files v1: it replaces these, unless they were changed.");
        Ok(Self { path: path.to_owned(), header })
    }

    /// Makes `files` the folder's own, or else leaves it as it was. Gives where each subfolder of the last write went,
    /// if it had to make way.
    pub fn write(&self, files: Vec<File>) -> Result<Vec<String>> {
        let mut changes = Vec::new();
        let written = self.replace(files, &mut changes);
        if written.is_err() {
            take_back(&mut changes);
        }
        written.map_err(|error| Error::Failed(format!("nothing was written to {}: {error}", self.path.display())))
    }

    fn replace(&self, mut files: Vec<File>, changes: &mut Vec<Change>) -> io::Result<Vec<String>> {
        let listed = self.listed()?;
        let mut replaceable = self.unchanged(&listed);
        for File { path, .. } in &files {
            if !self.is_plain(Path::new(path))
                || (self.path.join(path).symlink_metadata().is_ok() && !replaceable.contains(path))
            {
                return Err(io::Error::other(format!(
                    "{path} is in the way, and gpuspend did not write it as it is. Move it, or choose another folder"
                )));
            }
        }
        let set_aside = self.set_aside(&listed, &files, changes)?;
        replaceable.retain(|path| self.path.join(path).exists());
        let lines = files.iter().map(|file| format!("{} {}\n", hash_of(&file.text), file.path));
        let index = File { path: INDEX.to_owned(), text: format!("{}\n{}", self.header, lines.collect::<String>()) };
        files.push(index);

        make_folders(&self.path, changes)?;
        let stage = tempfile::Builder::new().prefix(".gpuspend").tempdir_in(&self.path)?;
        let staged = |side: &str, number: usize| stage.path().join(format!("{side}{number}"));
        let swap = |changes: &mut Vec<Change>| -> io::Result<()> {
            files.iter().enumerate().try_for_each(|(number, file)| write_file(&staged("new", number), file))?;
            for (number, path) in replaceable.iter().enumerate() {
                rename(self.path.join(path), staged("old", number), changes)?;
            }
            for (number, file) in files.iter().enumerate() {
                make_folders(folder_of(&self.path.join(&file.path)), changes)?;
                rename(staged("new", number), self.path.join(&file.path), changes)?;
            }
            Ok(())
        };
        let mut swapped = Vec::new();
        // The old files are in the stage, so they must go back before it is dropped.
        swap(&mut swapped).inspect_err(|_| take_back(&mut swapped))?;
        for folder in replaceable
            .iter()
            .flat_map(|path| Path::new(path).ancestors().skip(1))
            .filter(|path| path.parent().is_some())
        {
            // One that still holds a file stays.
            let _ = fs::remove_dir(self.path.join(folder));
        }
        Ok(set_aside)
    }

    /// Moves each listed subfolder whose files are not those of `files` to the next free number below `earlier`.
    fn set_aside(&self, listed: &Listed, files: &[File], changes: &mut Vec<Change>) -> io::Result<Vec<String>> {
        let new: Listed = files.iter().map(|file| (file.path.clone(), hash_of(&file.text))).collect();
        // A README has the saving, which differs with each window.
        let differing = listed
            .iter()
            .chain(&new)
            .filter(|(path, _)| listed.get(*path) != new.get(*path) && !path.ends_with("/README.md"));
        let subfolder = |path: &'_ String| Some(path.split_once('/')?.0.to_owned());
        let old: BTreeSet<String> = listed.keys().filter_map(subfolder).collect();
        let mut outdated: BTreeSet<String> = differing.filter_map(|(path, _)| subfolder(path)).collect();
        outdated.retain(|name| {
            old.contains(name) && name != EARLIER && self.is_plain(Path::new(name)) && self.path.join(name).is_dir()
        });
        if !outdated.is_empty() && !self.is_plain(Path::new(EARLIER)) {
            return Err(io::Error::other(format!("{EARLIER} is a link. Move it, or choose another folder")));
        }
        let taken = fs::read_dir(self.path.join(EARLIER)).into_iter().flatten().flatten();
        let last = taken.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).max().unwrap_or(0);
        let (place, mut moved) = (format!("{EARLIER}/{}", u64::from(last) + 1), Vec::new());
        for name in outdated {
            make_folders(&self.path.join(&place), changes)?;
            rename(self.path.join(&name), self.path.join(&place).join(&name), changes)?;
            moved.push(format!("{place}/{name}"));
        }
        Ok(moved)
    }

    /// What the index lists.
    fn listed(&self) -> io::Result<Listed> {
        let index = match fs::read_to_string(self.path.join(INDEX)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Listed::new()),
            index => index.map_err(|error| io::Error::other(format!("can't read {INDEX}: {error}")))?,
        };
        let mut lines = index.lines();
        if lines.next() != Some(&self.header) {
            return Err(io::Error::other(format!(
                "{INDEX} is not gpuspend's list of its files. Move it, or choose another folder"
            )));
        }
        Ok(lines
            .filter_map(|line| line.split_once(' '))
            .map(|(hash, path)| (path.to_owned(), hash.to_owned()))
            .collect())
    }

    /// The index, and the files that are as it lists them.
    fn unchanged(&self, listed: &Listed) -> Vec<String> {
        let is_unchanged = |(path, hash): &(&String, &String)| {
            // Git may have changed the ends of its lines.
            let text = || fs::read_to_string(self.path.join(path)).map(|text| text.replace("\r\n", "\n"));
            self.is_plain(Path::new(path)) && text().is_ok_and(|text| hash_of(&text) == **hash)
        };
        listed.iter().filter(is_unchanged).map(|(path, _)| path.clone()).chain([INDEX.to_owned()]).collect()
    }

    /// Whether `path` stays within the folder, and passes through no link.
    fn is_plain(&self, path: &Path) -> bool {
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && path.ancestors().filter(|path| path.parent().is_some()).all(|path| !self.path.join(path).is_symlink())
    }
}

fn hash_of(text: &str) -> String {
    format!("{:016x}", fingerprint(text.as_bytes()))
}

fn write_file(path: &Path, file: &File) -> io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if manifests::is_executable(&file.text) { 0o777 } else { 0o666 },
    );
    options.write(true).create_new(true).open(path)?.write_all(file.text.as_bytes())
}

fn make_folders(path: &Path, changes: &mut Vec<Change>) -> io::Result<()> {
    if !path.is_dir() {
        make_folders(folder_of(path), changes)?;
        fs::create_dir(path)?;
        changes.push(Change::Made(path.to_owned()));
    }
    Ok(())
}

fn rename(from: PathBuf, to: PathBuf, changes: &mut Vec<Change>) -> io::Result<()> {
    fs::rename(&from, &to)?;
    changes.push(Change::Moved { from, to });
    Ok(())
}

fn take_back(changes: &mut Vec<Change>) {
    while let Some(change) = changes.pop() {
        // The first error is the one to report, and the rest may still go back.
        let _ = match change {
            Change::Made(folder) => fs::remove_dir(folder),
            Change::Moved { from, to } => fs::rename(to, from),
        };
    }
}
