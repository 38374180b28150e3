//! This address space's end of the store: its journal, its lock, and its threads' slabs.

use crate::fatal;
use crate::os::file::Fd;
use crate::os::lock::{MappedGuard, Mutex};
use crate::os::memory::{Reservation, Window};
use crate::os::{PAGE, sys};
use abacist_protocol::record::{Fixed, Flushed, Note};
use abacist_protocol::store::{Header, JournalHeader, JournalId, SUPERVISOR_LOCK, Settings, Shared};
use core::mem::offset_of;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64};
use lock_api::MutexGuard;

/// Room for the records that are written between two chances to flush.
const SLACK: usize = 256 << 10;
pub const SMALLEST_CAPACITY: u64 = 4 * SLACK as u64;
const LARGEST_BATCH: usize = 128 << 10;

static JOURNAL: Mutex<Option<Journal>> = Mutex::new(None);
/// Every entry to the engine asks, and should not need the lock.
static IS_FULL: AtomicBool = AtomicBool::new(false);

pub struct Journal {
    store_header: Window,
    window: Window,
    /// Names the lock.
    first: JournalId,
    /// With the header.
    len: usize,
    populated: usize,
    /// Once the supervisor has gone, nothing would release pages of the store, so private memory takes its place.
    abandoned: bool,
}

pub fn lock() -> MappedGuard<Journal> {
    MutexGuard::map(JOURNAL.lock(), |journal| journal.as_mut().expect("the journal is open"))
}

/// For a thread that may hold the lock itself.
pub fn lock_unless_stuck() -> Option<MappedGuard<Journal>> {
    let guard = (0..2000).find_map(|_| JOURNAL.try_lock().or_else(pause))?;
    MutexGuard::try_map(guard, Option::as_mut).ok()
}

fn pause<T>() -> Option<T> {
    sys::sleep_briefly();
    None
}

pub fn settings(store: Fd) -> Settings {
    let mut header = Header::default();
    let _ = store.read_at(bytemuck::bytes_of_mut(&mut header), 0);
    header.settings
}

/// Starts the first journal of a new program.
pub fn open(store: Fd, id: JournalId, mut memory: Reservation) {
    let store_header = Window::new(memory.take(PAGE));
    store_header.show(Some((store, 0))).unwrap_or_else(|_| fatal::out_of_memory());
    let window = Window::new(memory);
    let mut journal = Journal { store_header, window, first: id, len: 0, populated: 0, abandoned: false };
    // An exec keeps the lock of the address space that it ended.
    store.unlock_all();
    journal.begin_address_space(store, id);
    *JOURNAL.lock() = Some(journal);
}

pub fn is_full() -> bool {
    IS_FULL.load(Relaxed)
}

pub fn note(text: &str) {
    lock().append(Note { pid: sys::process_id() }, &[text.as_bytes()]);
}

impl Journal {
    pub fn new_id(&self) -> u64 {
        self.store_header.words()[offset_of!(Header, last_id) / 8].fetch_add(1, Relaxed) + 1
    }

    pub fn shared(&self) -> &Shared {
        self.store_header.shared()
    }

    pub fn is_read(&self) -> bool {
        !self.abandoned
    }

    pub fn look_for_supervisor(&mut self, store: Fd) {
        self.abandoned = self.abandoned || store.is_unlocked(SUPERVISOR_LOCK);
    }

    pub fn append<T: Fixed>(&mut self, record: T, tails: &[&[u8]]) {
        let end = self.len + T::encoded_len(tails.iter().map(|tail| tail.len()).sum());
        if end > self.populated {
            let start = self.populated;
            self.populated = (end + end.min(LARGEST_BATCH)).next_multiple_of(PAGE as usize);
            self.window.populate(start..self.populated);
        }
        record.encode(tails, &mut self.window.bytes()[self.len..end]);
        self.len = end;
        IS_FULL.store(end + SLACK > self.window.len(), Relaxed);
        self.field(offset_of!(JournalHeader, committed)).store((end - size_of::<JournalHeader>()) as u64, Release);
    }

    /// For a process that no longer shares its parent's memory.
    pub fn begin_address_space(&mut self, store: Fd, id: JournalId) {
        self.first = id;
        self.turn_to(store, id);
    }

    pub fn flush(&mut self, store: Fd) {
        let journal = JournalId(self.new_id());
        self.append(Flushed { journal }, &[]);
        self.look_for_supervisor(store);
        self.turn_to(store, journal);
    }

    fn turn_to(&mut self, store: Fd, id: JournalId) {
        self.show(&self.window, store, id.offset());
        (self.len, self.populated) = (size_of::<JournalHeader>(), 0);
        IS_FULL.store(false, Relaxed);
        self.hold_lock(store);
    }

    pub fn show(&self, window: &Window, store: Fd, offset: u64) {
        window.show(self.is_read().then_some((store, offset))).unwrap_or_else(|_| fatal::out_of_memory());
    }

    /// Makes the caller's descriptor table a holder of the lock.
    pub fn hold_lock(&self, store: Fd) {
        if store.lock_shared(self.first.lock()).is_ok() {
            self.field(offset_of!(JournalHeader, lock_epoch)).fetch_or(1, SeqCst);
        }
    }

    /// Runs an action that may drop the lock, and that returns the store's descriptor.
    pub fn across_unlocking(&self, action: impl FnOnce() -> Fd) {
        let epoch = self.field(offset_of!(JournalHeader, lock_epoch));
        epoch.store((epoch.load(Relaxed) | 1) + 1, SeqCst);
        self.hold_lock(action());
    }

    fn field(&self, offset: usize) -> &AtomicU64 {
        &self.window.words()[offset / 8]
    }
}
