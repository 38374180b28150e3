//! What /proc says about a process or a thread. One that has gone yields an error or nothing.

use rustix::process::Pid;
use std::{fs, io};

/// A file under the task's directory, as text.
pub fn read(task: Pid, file: &str) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(format!("/proc/{task}/{file}"))?).into_owned())
}

/// The first word after `label` in a file of labelled lines, such as `status`.
pub fn field<T: std::str::FromStr>(task: Pid, file: &str, label: &str) -> Option<T> {
    let text = read(task, file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

/// The letter that `ps` shows.
pub fn state(task: Pid) -> io::Result<u8> {
    // The state follows the name, which is in parentheses and may hold any.
    let stat = read(task, &format!("task/{task}/stat"))?;
    stat.rsplit(')').next().and_then(|rest| rest.as_bytes().get(1).copied()).ok_or(io::ErrorKind::InvalidData.into())
}

pub fn threads(process: Pid) -> Vec<Pid> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?)).collect()
}

pub fn children(process: Pid) -> Vec<Pid> {
    let lists =
        threads(process).into_iter().filter_map(|thread| read(process, &format!("task/{thread}/children")).ok());
    lists.flat_map(|list| list.split_whitespace().filter_map(parse_pid).collect::<Vec<_>>()).collect()
}

/// Not every kernel is built to.
pub fn lists_children() -> bool {
    fs::exists("/proc/thread-self/children").unwrap_or(false)
}

pub fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&number| number > 0)?)
}
