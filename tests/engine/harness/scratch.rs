//! A temporary directory for one test.

use super::process::Job;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> Self {
        let scratch = Self(tempfile::Builder::new().prefix("abacist-test-").tempdir_in(parent).unwrap());
        scratch.set_mode(0o755);
        scratch
    }

    pub fn for_any_user() -> Self {
        let scratch = Self::new();
        scratch.set_mode(0o777);
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn set_mode(&self, mode: u32) {
        fs::set_permissions(self.path(), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Copies in a child process: if we held the file open for writing while another test forked, executing it
    /// would fail with ETXTBSY.
    pub fn install(&self, source: &Path, name: &str, mode: u32) -> PathBuf {
        let path = self.join(name);
        Job::new("install").args(["-m", &format!("{mode:o}")]).args([source, &path]).succeed();
        path
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>, mode: u32) -> PathBuf {
        let staged = tempfile::NamedTempFile::new().unwrap();
        fs::write(&staged, contents).unwrap();
        self.install(staged.path(), name, mode)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A directory that was made read-only could not be emptied.
        let _ = fs::set_permissions(self.path(), fs::Permissions::from_mode(0o700));
    }
}
