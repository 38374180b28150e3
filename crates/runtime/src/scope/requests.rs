//! Answers Valgrind's client requests.

use super::{Scope, printf};
use crate::journal;
use crate::os::guest;
use crate::os::switch::Context;
use crate::space::Space;
use crate::thread::Thread;
use abacist_protocol::GuestAddress;
use abacist_protocol::record::ClientRequest;
use abacist_protocol::store::{CACHEGRIND_REQUESTS, CALLGRIND_REQUESTS};
use abacist_x86::slots::Gpr;
use core::sync::atomic::Ordering::Relaxed;

const RUNNING_ON_VALGRIND: u32 = 0x1001;
const PRINTF: u32 = 0x1403;
const PRINTF_BACKTRACE: u32 = 0x1404;
const DUMP_STATS: u32 = CALLGRIND_REQUESTS;
const ZERO_STATS: u32 = CALLGRIND_REQUESTS + 1;
const TOGGLE_COLLECT: u32 = CALLGRIND_REQUESTS + 2;
const DUMP_STATS_AT: u32 = CALLGRIND_REQUESTS + 3;
const START: [u32; 2] = [CALLGRIND_REQUESTS + 4, CACHEGRIND_REQUESTS];
const STOP: [u32; 2] = [CALLGRIND_REQUESTS + 5, CACHEGRIND_REQUESTS + 1];

impl Scope {
    pub(super) fn answer(&mut self, thread: &Thread, context: &mut Context, space: &mut Space) {
        let Ok([request, first, second]) = guest::read::<[u64; 3]>(GuestAddress(context[Gpr::RAX])) else { return };
        let Ok(request) = u32::try_from(request) else { return };
        let pass_on = |space: &mut Space, kind, text: &[u8]| {
            let (image, part) = (thread.process.image.load(Relaxed), space.scopes.part);
            journal::lock().append(ClientRequest { image, thread: thread.account.id(), part, kind }, &[text]);
            if kind != ClientRequest::PRINT {
                space.scopes.part += 1;
                space.recall_visitors();
            }
        };
        match request {
            0x1_0000.. if request & !0xffff == self.rules.ignored_requests => {}
            _ if START.contains(&request) => {
                space.scopes.cold_starts += u64::from(self.rules.as_valgrind != 0 && !self.is_switched_on);
                self.switch(true, true, space);
            }
            _ if STOP.contains(&request) => self.switch(false, true, space),
            TOGGLE_COLLECT if self.rules.as_valgrind == 0 => {
                self.switch(!self.is_switched_on, self.rules.marks_reach_all_threads != 0, space);
            }
            _ if self.rules.as_valgrind == 0 => {}
            RUNNING_ON_VALGRIND => context[Gpr::RDX] = 1,
            TOGGLE_COLLECT => self.collects = !self.collects,
            DUMP_STATS => pass_on(space, ClientRequest::DUMP, &[]),
            DUMP_STATS_AT => pass_on(space, ClientRequest::DUMP, &printf::string(first)),
            ZERO_STATS => pass_on(space, ClientRequest::ZERO, &[]),
            PRINTF | PRINTF_BACKTRACE => {
                let text = printf::format(first, GuestAddress(second));
                pass_on(space, ClientRequest::PRINT, &text);
                context[Gpr::RDX] = text.len() as u64;
            }
            _ => {}
        }
    }
}
