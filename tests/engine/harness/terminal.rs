//! An interactive shell on a pseudo-terminal.

use super::process::{Group, Job, eventually};
use super::procfs::session_members;
use rustix::process::{Signal, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use std::fs::File;
use std::io::{Read, Write};

pub const CTRL_C: &str = "\x03";
pub const CTRL_Z: &str = "\x1a";
const PROMPT: &str = "prompt> ";

pub struct Terminal {
    shell: Group,
    master: File,
    screen: String,
    /// How much of the screen `expect` has passed.
    seen: usize,
}

impl Terminal {
    /// Starts the job in the foreground.
    pub fn run(job: Job) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags).expect("cannot open a pseudo-terminal");
        unlockpt(&master).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        let slave = || ioctl_tiocgptpeer(&master, flags).unwrap();

        // A test runner that is in the background has the keyboard's signals ignored.
        let shell = Job::new("setsid").args(["--ctty", "env", "--default-signal", &format!("PS1={PROMPT}")]);
        let mut command = job.under(&shell.args(["bash", "--norc", "--noediting", "-i", "-s", "--"])).command();
        command.envs([("HISTFILE", ""), ("LC_ALL", "C")]).stdin(slave()).stdout(slave()).stderr(slave());
        let mut terminal =
            Self { shell: Group::spawn(&mut command), master: master.into(), screen: "".into(), seen: 0 };
        terminal.enter("\"$@\"");
        terminal
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Gives the shell a command, once it asks for one.
    pub fn enter(&mut self, command: &str) {
        self.expect(PROMPT);
        self.press(&format!("{command}\n"));
    }

    /// Waits for the text to appear after what was last expected, and returns what came between.
    pub fn expect(&mut self, text: &str) -> String {
        let appeared = eventually(|| {
            let mut fresh = vec![];
            // It ends in an error once there is no more to read for now.
            let _ = self.master.read_to_end(&mut fresh);
            self.screen += &String::from_utf8_lossy(&fresh);
            self.screen[self.seen..].contains(text)
        });
        assert!(appeared, "the terminal never showed {text:?}\n{}", self.screen);
        let (between, _) = self.screen[self.seen..].split_once(text).unwrap();
        self.seen += between.len() + text.len();
        between.into()
    }

    /// The exit status of the last command.
    pub fn status(&mut self) -> i32 {
        self.enter("echo status=$?");
        self.expect("$?");
        self.expect("status=");
        self.expect("\r").parse().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // Each of the shell's jobs has a process group of its own.
        for member in session_members(self.shell.leader()) {
            let _ = kill_process(member, Signal::KILL);
        }
    }
}
