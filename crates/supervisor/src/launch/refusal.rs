//! Explains why the engine cannot run or follow a program.

use crate::collect::Refused;
use abacist_launch::{explain_errno, printable};
use abacist_protocol::record::Obstacle;
use abacist_protocol::{EXIT_NOT_EXECUTABLE, EXIT_NOT_FOUND, EXIT_OWN_ERROR};
use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Refusal {
    program: PathBuf,
    refused: Refused,
}

impl Refusal {
    pub fn new(program: &Path, refused: Refused) -> Self {
        Self { program: program.into(), refused }
    }

    pub fn exit_status(&self) -> u8 {
        match self.refused {
            Refused { reason: Obstacle::NO_HANDOFF, .. } => EXIT_OWN_ERROR,
            Refused { errno: libc::ENOENT, .. } => EXIT_NOT_FOUND,
            _ => EXIT_NOT_EXECUTABLE,
        }
    }
}

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { program, refused } = self;
        write!(f, "cannot run {}: ", printable(program))?;
        let is_interpreter = refused.path != *program && !refused.path.as_os_str().is_empty();
        if is_interpreter {
            write!(f, "its interpreter {}: ", printable(&refused.path))?;
        }
        let (cause, cure) = match refused.reason {
            Obstacle::ERRNO => explain_errno(refused.errno, &refused.path, is_interpreter),
            reason => {
                let (cause, cure) = explain_obstacle(reason);
                (cause.into(), cure)
            }
        };
        write!(f, "{cause}\nhelp: {cure}")
    }
}

/// Why the engine cannot run a file, as a clause.
pub fn describe_obstacle(obstacle: Obstacle) -> &'static str {
    explain_obstacle(obstacle).0
}

fn explain_obstacle(obstacle: Obstacle) -> (&'static str, &'static str) {
    match obstacle {
        Obstacle::UNREADABLE => ("it is unreadable, and counting needs its code", "allow reading it (`chmod +r`)"),
        Obstacle::DAMAGED => ("it is a truncated or damaged ELF file", "build or copy it again"),
        Obstacle::THIRTY_TWO_BIT => ("it is a 32-bit program", "build it for x86-64"),
        Obstacle::FOREIGN => ("it is built for another processor architecture", "build it for x86-64"),
        Obstacle::UNKNOWN_FORMAT => {
            ("it is neither an ELF executable nor a #! script", "if it is a script, name its interpreter first")
        }
        Obstacle::PRIVILEGED => (
            "it gains privileges (setuid, setgid or file capabilities)",
            "count a copy that has none, as a user who needs none",
        ),
        Obstacle::UNWANTED => ("an exec was not to be followed", "give --trace-children=yes"),
        Obstacle::TRACED => ("a debugger traces it", "run it outside the debugger"),
        Obstacle::NO_HANDOFF => (
            "its process could not start a new engine",
            "raise `ulimit -n`, and check that abacist-engine may be executed",
        ),
        _ => ("the engine cannot load it", "check that it runs without abacist"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(path: &str, reason: Obstacle, errno: i32) -> Refusal {
        Refusal::new("./tool".as_ref(), Refused { path: path.into(), reason, errno })
    }

    #[test]
    fn a_missing_interpreter_is_named_and_counts_as_not_found() {
        let refusal = refusal("/bin/sh\r", Obstacle::ERRNO, libc::ENOENT);
        assert!(refusal.to_string().starts_with("cannot run ./tool: its interpreter /bin/sh\\r: not found\nhelp: "));
        assert_eq!(refusal.exit_status(), 127);
    }

    #[test]
    fn a_file_that_exists_counts_as_not_executable() {
        let refusal = refusal("./tool", Obstacle::THIRTY_TWO_BIT, libc::ENOEXEC);
        assert!(refusal.to_string().starts_with("cannot run ./tool: it is a 32-bit program\nhelp: "));
        assert_eq!(refusal.exit_status(), 126);
    }
}
