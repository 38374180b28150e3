//! Starts a program under the engine.

use crate::error::{Error, Result};
use crate::store::Store;
use abacist_launch::{Job, Launch, Unrunnable};
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

/// Starts the file at `path` under the engine, with `arguments` as its whole `argv`.
pub fn start(store: &Store, path: &Path, arguments: &[OsString], environment: Option<&[OsString]>) -> Result<Job> {
    let own_path = std::env::current_exe().map_err(Error::system("find abacist's own file through /proc"))?;
    let engine = own_path.with_file_name("abacist-engine");
    let (build, descriptor) = (abacist_protocol::BUILD.to_string(), store.as_fd().as_raw_fd().to_string());
    let mut argv: Vec<OsString> = vec![engine.clone().into(), build.into(), descriptor.into(), path.into()];
    argv.extend_from_slice(arguments);
    let launch = Launch { path: &engine, arguments: &argv, environment, keep_open: Some(store.as_fd()) };
    launch.start().map_err(|error| match error {
        abacist_launch::Error::Unrunnable(Unrunnable::ExecFailed { program, errno }) => {
            let cause = io::Error::from_raw_os_error(errno);
            match errno {
                libc::ENOENT | libc::EACCES | libc::ENOEXEC => Error::EngineUnusable { path: program, cause },
                _ => Error::system("start a process")(cause),
            }
        }
        other => other.into(),
    })
}
