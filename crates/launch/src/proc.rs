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

pub fn is_alive(task: Pid) -> bool {
    state(task).is_ok_and(|state| !b"ZX".contains(&state))
}

pub fn name(task: Pid) -> String {
    read(task, "comm").unwrap_or_default().trim_end_matches('\n').into()
}

pub fn command(task: Pid) -> Vec<String> {
    read(task, "cmdline").unwrap_or_default().split_terminator('\0').map(String::from).collect()
}

pub fn process_of(thread: Pid) -> Option<Pid> {
    parse_pid(&field::<String>(thread, "status", "Tgid:")?)
}

pub fn threads(process: Pid) -> Vec<Pid> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?)).collect()
}

fn children(process: Pid) -> Vec<Pid> {
    let lists =
        threads(process).into_iter().filter_map(|thread| read(process, &format!("task/{thread}/children")).ok());
    lists.flat_map(|list| list.split_whitespace().filter_map(parse_pid).collect::<Vec<_>>()).collect()
}

/// The roots and all below them, each once and with its parent, down to but without any that `follow` rejects.
pub fn descendants(roots: &[Pid], follow: impl Fn(Pid) -> bool) -> Vec<(Pid, Option<Pid>)> {
    let mut seen = std::collections::HashSet::new();
    let mut found: Vec<_> = roots.iter().filter(|&&root| seen.insert(root)).map(|&root| (root, None)).collect();
    let mut next = 0;
    while let Some(&(parent, _)) = found.get(next) {
        let new = children(parent).into_iter().filter(|&child| follow(child) && seen.insert(child));
        found.extend(new.map(|child| (child, Some(parent))));
        next += 1;
    }
    found
}

/// Not every kernel is built to.
pub fn lists_children() -> bool {
    fs::exists("/proc/thread-self/children").unwrap_or(false)
}

pub fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&number| number > 0)?)
}
