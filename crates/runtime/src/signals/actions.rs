//! What the guest has asked to be done with each signal.

use super::{FAULTS, OWNED, UNBLOCKABLE};
use crate::os::Errno;
use crate::os::lock::Mutex;
use crate::os::signal::{Action, SignalSet, swap_action};
use linux_raw_sys::general as k;

/// The flags that act in the kernel, before or without a handler.
const MIRRORED: u32 = k::SA_RESTART | k::SA_NOCLDSTOP | k::SA_NOCLDWAIT;
/// The kernel drops all others.
const KNOWN: u32 =
    MIRRORED | k::SA_SIGINFO | k::SA_ONSTACK | k::SA_NODEFER | k::SA_RESETHAND | k::SA_RESTORER | k::SA_EXPOSE_TAGBITS;

/// Their default action does not end the process.
const HARMLESS: SignalSet =
    SignalSet::of(&[k::SIGCHLD, k::SIGCONT, k::SIGTSTP, k::SIGTTIN, k::SIGTTOU, k::SIGURG, k::SIGWINCH]);

#[derive(Clone, Copy)]
struct Table {
    /// By signal number. `None` where the kernel has the guest's own action, which is then no handler.
    actions: [Option<Action>; 65],
    /// The engine handles these even while the guest leaves them to their default.
    guarded: SignalSet,
}

impl Table {
    const NEW: Self = Self { actions: [None; 65], guarded: SignalSet::EMPTY };
}

pub struct Actions(Mutex<Table>);

fn install(table: &mut Table, signal: u32, action: Action) -> Result<Action, Errno> {
    let stand_in = match action.is_handler() {
        true => Some(Action::engine(action.flags & u64::from(MIRRORED))),
        false => {
            let is_guarded = action.handler == Action::DEFAULT && table.guarded.contains(signal);
            (is_guarded || OWNED.contains(signal)).then(|| Action::engine(k::SA_RESTART.into()))
        }
    };
    let old = swap_action(signal, Some(stand_in.as_ref().unwrap_or(&action)))?;
    let kept = Action { flags: action.flags & u64::from(KNOWN), mask: action.mask & !UNBLOCKABLE, ..action };
    Ok(core::mem::replace(&mut table.actions[signal as usize], stand_in.and(Some(kept))).unwrap_or(old))
}

impl Actions {
    /// For a process without handlers.
    pub fn new() -> Self {
        Self(Mutex::new(Table::NEW))
    }

    pub fn copy(&self) -> Self {
        Self(Mutex::new(*self.0.lock()))
    }

    /// Keeps other threads from changing any action while `action` runs.
    pub fn frozen<T>(&self, action: impl FnOnce() -> T) -> T {
        let _guard = self.0.lock();
        action()
    }

    /// After the kernel has reset all handlers, as it does at an exec.
    pub fn reclaim(&self) {
        let mut table = self.0.lock();
        let before = core::mem::replace(&mut *table, Table::NEW);
        for signal in FAULTS {
            if let Ok(inherited) = install(&mut table, signal, Action::default()) {
                let ignored = before.actions[signal as usize].filter(|action| action.handler == Action::IGNORE);
                table.actions[signal as usize] = ignored.or(Some(inherited));
            }
        }
    }

    /// Makes every fatal signal wait for an instruction boundary, where the thread holds none of the locks that it
    /// shares with another process.
    pub fn guard_defaults(&self) {
        let mut table = self.0.lock();
        table.guarded = !(HARMLESS | UNBLOCKABLE);
        for signal in table.guarded.iter() {
            if table.actions[signal as usize].is_none()
                && let Ok(action) = swap_action(signal, None)
            {
                let _ = install(&mut table, signal, action);
            }
        }
    }

    /// Runs an exec, which must find the signals that the guest ignores really ignored.
    pub fn with_real_ignoring<T>(&self, exec: impl FnOnce() -> T) -> T {
        let ignored = FAULTS.map(|signal| self.ignores(signal).then_some(signal));
        let ignore = Action { handler: Action::IGNORE, ..Action::default() };
        let stand_ins = ignored.map(|signal| Some((signal?, swap_action(signal?, Some(&ignore)).ok()?)));
        let result = exec();
        for (signal, action) in stand_ins.into_iter().flatten() {
            let _ = swap_action(signal, Some(&action));
        }
        result
    }

    pub fn ignores(&self, signal: u32) -> bool {
        self.0.lock().actions[signal as usize].is_some_and(|action| action.handler == Action::IGNORE)
    }

    /// Returns the action as it was. The signal must be between 1 and 64.
    pub fn swap(&self, signal: u32, new: Option<Action>) -> Result<Action, Errno> {
        let mut table = self.0.lock();
        match new {
            Some(new) => install(&mut table, signal, new),
            None => table.actions[signal as usize].map_or_else(|| swap_action(signal, None), Ok),
        }
    }

    /// The action for a signal that is being delivered, or `None` if it is now the kernel's to deal with.
    pub fn take(&self, signal: u32) -> Option<Action> {
        let mut table = self.0.lock();
        let action = table.actions[signal as usize]?;
        if action.is_handler() && action.has(k::SA_RESETHAND) {
            let _ = install(&mut table, signal, Action { handler: Action::DEFAULT, ..action });
        }
        Some(action)
    }
}
