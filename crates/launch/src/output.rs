//! Where results go. An output is checked before the program starts, and a file appears whole or not at all.

use crate::error::{Error, Result};
use rustix::fs::{Access, PROC_SUPER_MAGIC};
use rustix::io::Errno;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The kernel's limit on the links in one path.
const MAX_LINKS: usize = 40;

pub struct Output {
    name: PathBuf,
    target: Target,
    keeps_old: bool,
}

enum Target {
    /// Something that cannot be replaced: a standard stream, a device or a pipe.
    Stream(File),
    /// A file to create or replace. Nothing is on disk while the program runs, so it cannot see or remove it.
    File(PathBuf),
}

impl Output {
    /// `pattern` is `-` or a file name, which may hold `%p`, `%q{VAR}` and `%%`.
    pub fn prepare(pattern: &OsStr) -> Result<Self> {
        let name = Self::expand(pattern, std::process::id().into())?;
        let target = if pattern == "-" { standard_output() } else { Target::open(&name) };
        Self::of(name, target)
    }

    /// Writes to standard output.
    pub fn print(bytes: &[u8]) -> Result<()> {
        Self::prepare("-".as_ref())?.write(|out| out.write_all(bytes))
    }

    /// The file name that a pattern gives for a process.
    pub fn expand(pattern: &OsStr, pid: u64) -> Result<PathBuf> {
        expand(pattern.as_bytes(), pid, |variable| std::env::var_os(variable))
            .map_err(|problem| Error::BadFileName { pattern: pattern.into(), problem })
    }

    /// A file whose name is taken literally.
    pub fn at(name: &Path) -> Result<Self> {
        Self::of(name.into(), Target::open(name))
    }

    fn of(name: PathBuf, target: io::Result<Target>) -> Result<Self> {
        match target {
            Ok(target) => Ok(Self { name, target, keeps_old: false }),
            Err(cause) => Err(Error::Unwritable { path: name, cause }),
        }
    }

    /// A file that is opened now and written where it is, as GNU time and perf do: their callers hold it open,
    /// follow it as it grows, or share it between runs. The name is taken literally.
    pub fn in_place(name: &Path, append: bool) -> Result<Self> {
        match File::options().create(true).write(true).append(append).truncate(!append).open(name) {
            Ok(file) => Ok(Self { name: name.into(), target: Target::Stream(file), keeps_old: false }),
            Err(cause) => Err(Error::Unwritable { path: name.into(), cause }),
        }
    }

    /// A descriptor that abacist was started with.
    pub fn inherited(descriptor: RawFd) -> Result<Self> {
        let name = PathBuf::from(format!("/dev/fd/{descriptor}"));
        match crate::os::inherited_file(descriptor).and_then(|file| Target::duplicate(file.as_fd())) {
            Ok(target) => Ok(Self { name, target, keeps_old: false }),
            Err(cause) => Err(Error::Unwritable { path: name, cause }),
        }
    }

    /// The file that this one replaces is kept, with `.old` after its name.
    pub fn keeping_old(self) -> Self {
        Self { keeps_old: true, ..self }
    }

    /// For a result that is written while the program runs, so that a file grows where it is.
    pub fn open(&self, appends: bool) -> Result<File> {
        match &self.target {
            Target::Stream(stream) => stream.try_clone(),
            Target::File(path) => {
                File::options().create(true).write(true).append(appends).truncate(!appends).open(path)
            }
        }
        .map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: io::Error) -> Error {
        Error::Unwritable { path: self.name.clone(), cause }
    }

    pub fn write(&self, contents: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::with_capacity(64 << 10, file);
            contents(&mut out).and_then(|()| out.flush())
        };
        let written = match &self.target {
            // A reader that has seen enough, such as `head`, is no error.
            Target::Stream(stream) => fill(stream)
                .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }),
            Target::File(path) => draft_beside(path).and_then(|draft| {
                fill(draft.as_file())?;
                if let Ok(replaced) = fs::metadata(path) {
                    // Not every file system has permissions.
                    let _ = draft.as_file().set_permissions(replaced.permissions());
                    if self.keeps_old {
                        // Failing to is no reason to lose the new result.
                        let _ = fs::rename(path, path.with_added_extension("old"));
                    }
                }
                draft.persist(path).map(drop).map_err(|failure| failure.error)
            }),
        };
        written.map_err(|cause| self.failure(cause))
    }
}

impl Target {
    fn open(name: &Path) -> io::Result<Self> {
        let stream = || File::options().append(true).open(name).map(Self::Stream);
        match fs::metadata(name) {
            Ok(existing) => {
                // Sharing the stream's position keeps what the program and the report write to it.
                for standard in [rustix::stdio::stdout(), rustix::stdio::stderr()] {
                    let stat = rustix::fs::fstat(standard)?;
                    if (stat.st_dev, stat.st_ino) == (existing.dev(), existing.ino()) {
                        return Self::duplicate(standard);
                    }
                }
                if !existing.is_file() {
                    return stream();
                }
                rustix::fs::access(name, Access::WRITE_OK)?;
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(error) if name.file_name().is_none() || name.as_os_str().as_bytes().ends_with(b"/") => {
                return Err(error);
            }
            Err(_) => {}
        }
        let mut path = name.to_owned();
        for _ in 0..MAX_LINKS {
            let Ok(link) = fs::read_link(&path) else { break };
            // /dev/fd/N names an open file, not a place in a directory.
            if rustix::fs::statfs(directory_of(&path))?.f_type == PROC_SUPER_MAGIC {
                return stream();
            }
            path = directory_of(&path).join(link);
        }
        draft_beside(&path)?;
        Ok(Self::File(path))
    }

    fn duplicate(stream: BorrowedFd) -> io::Result<Self> {
        if !rustix::fs::fcntl_getfl(stream)?.intersects(rustix::fs::OFlags::RWMODE) {
            return Err(Errno::BADF.into());
        }
        Ok(Self::Stream(stream.try_clone_to_owned()?.into()))
    }
}

fn standard_output() -> io::Result<Target> {
    if crate::os::was_closed(libc::STDOUT_FILENO) {
        return Err(io::Error::other("standard output is closed"));
    }
    Target::duplicate(io::stdout().as_fd())
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An empty file that is removed when dropped, unless it has been renamed.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Opening it here keeps the draft's random name out of error messages.
    tempfile::Builder::new().prefix(".abacist-").make_in(directory_of(path), |draft| File::create_new(draft))
}

fn expand(
    mut pattern: &[u8],
    pid: u64,
    lookup: impl Fn(&OsStr) -> Option<OsString>,
) -> std::result::Result<PathBuf, String> {
    let mut name = Vec::new();
    loop {
        pattern = match pattern {
            [] => return Ok(OsString::from_vec(name).into()),
            [b'%', b'p', rest @ ..] => {
                name.extend(pid.to_string().bytes());
                rest
            }
            [b'%', b'q', b'{', rest @ ..] => {
                let close = rest.iter().position(|&byte| byte == b'}').ok_or("%q{ has no closing brace")?;
                let variable = OsStr::from_bytes(&rest[..close]);
                let unset = || format!("the variable {} is not set", crate::printable(variable));
                name.extend(lookup(variable).ok_or_else(unset)?.as_bytes());
                &rest[close + 1..]
            }
            [b'%', byte @ b'%', rest @ ..] | [byte, rest @ ..] => {
                name.push(*byte);
                rest
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    fn entries(directory: &Path) -> usize {
        fs::read_dir(directory).unwrap().count()
    }

    #[test]
    fn names_expand() {
        let expand = |pattern: &[u8]| expand(pattern, 42, |name| (name == "RANK").then(|| "%p".into()));
        assert_eq!(expand(b"a.%p.%q{RANK}.%%p.5%\xff").unwrap().as_os_str().as_bytes(), b"a.42.%p.%p.5%\xff");
        assert_eq!(expand(b"%q{SIZE}").unwrap_err(), "the variable SIZE is not set");
        assert!(expand(b"%q{RANK").is_err());
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        fs::write(&path, "old").unwrap();
        let output = Output::prepare(path.as_os_str()).unwrap();
        assert_eq!(entries(directory.path()), 1);
        let failed = output.write(|out| out.write_all(&[0; 100_000]).and(Err(Errno::NOSPC.into())));
        assert!(matches!(failed, Err(Error::Unwritable { .. })));
        assert_eq!((fs::read(&path).unwrap(), entries(directory.path())), (b"old".to_vec(), 1));
    }

    #[test]
    fn a_link_is_followed_and_permissions_are_kept() {
        let directory = tempfile::tempdir().unwrap();
        let [link, file] = ["link", "file"].map(|name| directory.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::symlink("file", &link).unwrap();
        Output::prepare(link.as_os_str()).unwrap().write(|out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn impossible_outputs_are_refused_up_front() {
        let directory = tempfile::tempdir().unwrap();
        for name in [".", "missing/out", "missing/", &"x".repeat(300)] {
            let refused = Output::prepare(directory.path().join(name).as_os_str());
            assert!(matches!(refused, Err(Error::Unwritable { .. })), "{name}");
        }
    }
}
