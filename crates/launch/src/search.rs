//! Finds a program as `execvp` does.

use crate::{Result, Unrunnable};
use rustix::fs::{Access, AtFlags, CWD};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const DEFAULT_PATH: &str = "/bin:/usr/bin";

/// The path to execute for `name`. Only an exec can tell whether it will run.
pub fn find_program(name: &OsStr) -> Result<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Ok(name.into());
    }
    let directories = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    search_directories(name, &directories).ok_or_else(|| Unrunnable::NotInPath(name.into()).into())
}

/// The first executable file of that name, or else the first that is not, so that the user hears why.
pub fn search_directories(name: &OsStr, directories: &OsStr) -> Option<PathBuf> {
    let mut forbidden = None;
    for file in std::env::split_paths(directories).map(|directory| directory.join(name)).filter(|path| path.is_file()) {
        if rustix::fs::accessat(CWD, &file, Access::EXEC_OK, AtFlags::EACCESS) != Err(rustix::io::Errno::ACCESS) {
            return Some(file);
        }
        forbidden.get_or_insert(file);
    }
    forbidden
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn directories_and_plain_files_do_not_hide_a_later_executable() {
        let root = tempfile::tempdir().unwrap();
        let [nested, plain, good] = ["nested", "plain", "good"].map(|name| root.path().join(name));
        fs::create_dir_all(nested.join("tool")).unwrap();
        for (directory, mode) in [(&plain, 0o644), (&good, 0o755)] {
            fs::create_dir(directory).unwrap();
            fs::write(directory.join("tool"), "").unwrap();
            fs::set_permissions(directory.join("tool"), fs::Permissions::from_mode(mode)).unwrap();
        }
        let find = |path: &[&PathBuf]| search_directories("tool".as_ref(), &std::env::join_paths(path).unwrap());
        assert_eq!(find(&[&nested, &plain, &good]), Some(good.join("tool")));
        assert_eq!(find(&[&nested, &plain]), Some(plain.join("tool")));
        assert_eq!(find(&[&nested]), None);
    }
}
