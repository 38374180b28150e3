//! Notices SSC marks and Valgrind's client requests, and heeds the marks.

use super::Scope;
use crate::os::guest;
use crate::os::switch::Context;
use crate::space::{self, Space};
use crate::thread::Thread;
use abacist_x86::scope::{Mark, REQUEST_PREAMBLE};

/// For a thread that has just run the last instruction of what may be a mark.
pub fn heed_mark(thread: &Thread, context: &mut Context) {
    for len in Mark::LENGTHS {
        let (start, code) = (thread.pc.get() - len as u64, &mut [0; Mark::LENGTHS[1]][..len]);
        let was_read = space::despite_keys(|| guest::read_bytes(start, code)).is_ok();
        let Some(mark) = Mark::parse(code).filter(|_| was_read) else { continue };
        let (mut space, mut scope) = (space::lock(), thread.scope.borrow_mut());
        match mark {
            Mark::Ssc(id) => scope.meet_ssc_mark(id, &mut space),
            Mark::ClientRequest if scope.rules.heeds_client_requests != 0 => scope.answer(thread, context, &mut space),
            Mark::ClientRequest => {}
        }
        if scope.rules.as_valgrind != 0 && mark == Mark::ClientRequest {
            space.uncount(thread, start, &REQUEST_PREAMBLE);
        } else if !thread.block.is_idle() && !scope.is_inside() {
            // Only what lies between two marks counts.
            space.uncount(thread, start, code);
        }
    }
}

impl Scope {
    pub(super) fn switch(&mut self, is_on: bool, reaches_all_threads: bool, space: &mut Space) {
        self.is_switched_on = is_on;
        if reaches_all_threads {
            space.scopes.broadcast = (space.scopes.broadcast.0 + 1, is_on);
            space.recall_visitors();
        }
    }

    fn meet_ssc_mark(&mut self, id: u32, space: &mut Space) {
        let rules = self.rules;
        let starts = rules.heeds_start_mark != 0 && id == rules.start_mark;
        let stops = rules.heeds_stop_mark != 0 && id == rules.stop_mark;
        if starts || stops {
            let is_on = starts && !(stops && self.is_switched_on);
            if !core::mem::replace(&mut self.has_met[usize::from(is_on)], rules.marks_act_once != 0) {
                self.switch(is_on, rules.marks_reach_all_threads != 0, space);
            }
        }
    }
}
