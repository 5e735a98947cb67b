use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crc_fast::{CrcAlgorithm, checksum};
use model::Limit;
use wire::capped::read_all;

use super::{BlobStorage, FILE, Version, check_size};

/// Query engines pass over names that start with a dot.
const LOCK: &str = ".lock";
const DRAFT: &str = ".draft";
/// No store is deeper, and a link that leads in a circle is.
const DEEPEST: usize = 4;

pub(super) struct Folder(pub PathBuf);

impl BlobStorage for Folder {
    fn list(&self, folder: &str) -> Result<Vec<String>, String> {
        let mut paths = Vec::new();
        match self.walk(folder, DEEPEST, &mut paths) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.to_string()),
            _ => Ok(paths),
        }
    }

    fn get_within(&self, path: &str, limit: Limit) -> Result<Option<(Vec<u8>, Version)>, String> {
        tracing::debug!("reading {:?}", self.0.join(path));
        read(&self.0.join(path), limit).map_err(|error| error.to_string())
    }

    fn put(&self, path: &str, bytes: Vec<u8>, old: Option<&Version>) -> Result<bool, String> {
        check_size(&bytes)?;
        tracing::debug!("writing {:?}: {} bytes", self.0.join(path), bytes.len());
        self.replace(&self.0.join(path), &bytes, old).map_err(|error| error.to_string())
    }
}

impl Folder {
    fn walk(&self, folder: &str, depth: usize, paths: &mut Vec<String>) -> io::Result<()> {
        for entry in fs::read_dir(self.0.join(folder))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let path = if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
            match self.0.join(&path).is_dir() {
                _ if name.starts_with('.') || name == "lost+found" => {}
                true if depth > 0 => self.walk(&path, depth - 1, paths)?,
                _ => paths.push(path),
            }
        }
        Ok(())
    }

    fn replace(&self, target: &Path, bytes: &[u8], old: Option<&Version>) -> io::Result<bool> {
        let folder = target.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder)?;
        // The system takes the lock back from a process that is killed.
        let lock = File::options().create(true).append(true).open(self.0.join(LOCK))?;
        lock.lock()?;
        if read(target, FILE)?.map(|(_, version)| version).as_ref() != old {
            return Ok(false);
        }
        let draft = self.0.join(DRAFT);
        let written = File::create(&draft).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
        written.and_then(|()| fs::rename(&draft, target)).inspect_err(|_| drop(fs::remove_file(&draft)))?;
        // Not every system can sync a folder, and the file is whole either way.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(true)
    }
}

fn read(path: &Path, limit: Limit) -> io::Result<Option<(Vec<u8>, Version)>> {
    match File::open(path).and_then(|file| read_all(file, limit)) {
        Ok(bytes) => {
            let tag = Some(format!("{}-{}", bytes.len(), checksum(CrcAlgorithm::Crc64Nvme, &bytes)));
            Ok(Some((bytes, Version { tag, generation: None })))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
