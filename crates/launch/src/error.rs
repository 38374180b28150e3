//! What can go wrong in running a program or writing a result, each with its cause, its cure and its exit status.

use crate::{Fatal, printable};
use abacist_protocol::{EXIT_NOT_EXECUTABLE, EXIT_NOT_FOUND, EXIT_OWN_ERROR};
use std::path::{Path, PathBuf};
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unrunnable(#[from] Unrunnable),

    #[error(
        "cannot expand the file name {}: {problem}\n\
         help: file names may hold %p (process id), %q{{VAR}} (a variable that is set) and %% (a percent sign)",
        printable(pattern)
    )]
    BadFileName { pattern: PathBuf, problem: String },

    #[error(
        "cannot write {}: {cause}\n\
         help: name a writable file in a writable directory with free space",
        printable(path)
    )]
    Unwritable { path: PathBuf, cause: io::Error },

    #[error("cannot {action}: {cause}\nhelp: check the limits (`ulimit -a`) and any sandbox that abacist runs in")]
    System { action: &'static str, cause: io::Error },
}

impl Error {
    /// For `map_err` on a system call that only a limit or a sandbox makes fail.
    pub fn system<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::System { action, cause: cause.into() }
    }
}

impl Fatal for Error {
    fn exit_status(&self) -> u8 {
        match self {
            Self::Unrunnable(unrunnable) => unrunnable.exit_status(),
            _ => EXIT_OWN_ERROR,
        }
    }
}

#[derive(Debug)]
pub enum Unrunnable {
    NotInPath(PathBuf),
    ExecFailed { program: PathBuf, errno: i32 },
}

impl Unrunnable {
    pub fn errno(&self) -> i32 {
        match self {
            Self::NotInPath(_) => libc::ENOENT,
            Self::ExecFailed { errno, .. } => *errno,
        }
    }
}

impl std::error::Error for Unrunnable {}

impl Fatal for Unrunnable {
    fn exit_status(&self) -> u8 {
        if self.errno() == libc::ENOENT { EXIT_NOT_FOUND } else { EXIT_NOT_EXECUTABLE }
    }
}

impl fmt::Display for Unrunnable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotInPath(name) => {
                let shown = printable(name);
                write!(f, "cannot run {shown}: not found in PATH\nhelp: ")?;
                if name.is_file() {
                    write!(f, "to run the file in this directory, write ./{shown}")
                } else {
                    write!(f, "check the spelling, or give the program's path")
                }
            }
            Self::ExecFailed { program, errno } => {
                let is_interpreter = *errno == libc::ENOENT && program.exists();
                let (cause, cure) = explain_errno(*errno, program, is_interpreter);
                let culprit = if is_interpreter { "its interpreter: " } else { "" };
                write!(f, "cannot run {}: {culprit}{cause}\nhelp: {cure}", printable(program))
            }
        }
    }
}

/// The cause and the cure of a failure to execute `file`.
pub fn explain_errno(errno: i32, file: &Path, is_interpreter: bool) -> (String, &'static str) {
    let (cause, cure) = match errno {
        libc::ENOENT if is_interpreter => {
            ("not found", "install it, or correct the #! line or the loader path that names it")
        }
        libc::ENOENT => ("not found", "check the path"),
        libc::EACCES | libc::EISDIR if file.is_dir() => ("it is a directory", "name an executable file"),
        libc::EACCES => ("permission denied", "try `chmod +x`, and check that its file system is not mounted noexec"),
        libc::ETXTBSY => ("it is open for writing", "wait for the process that writes it"),
        libc::ELOOP => ("too many levels of links or interpreters", "look for a link or #! line that leads to itself"),
        errno => return (io::Error::from_raw_os_error(errno).to_string(), "check that it runs without abacist"),
    };
    (cause.into(), cure)
}
