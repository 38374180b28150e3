//! What one engine tells the next across an exec, with no trace in the arguments or the environment.
//!
//! A program that is executed through descriptor N is told that its name is `/dev/fd/N`. The message waits in a pipe
//! at N - 1.

use super::inspect::Plan;
use crate::os::Errno;
use crate::os::file::{Fd, File, PATH_MAX};
use crate::scope::Legacy;
use abacist_protocol::BUILD;
use abacist_protocol::store::JournalId;
use alloc::ffi::CString;
use bytemuck::{Pod, Zeroable};
use core::ffi::CStr;

/// The program's name follows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Message {
    build: u64,
    journal: JournalId,
    scope: Legacy,
    seed: u64,
    store: i32,
    engine: i32,
    program: i32,
    /// Negative if there is none.
    loader: i32,
    title: [u8; 16],
}

/// The descriptors for the next engine. They are closed if the exec fails.
pub struct Handoff {
    engine: File,
    _others: [Option<File>; 3],
}

impl Handoff {
    pub fn prepare(
        plan: Plan,
        store: Fd,
        engine: Fd,
        journal: JournalId,
        scope: Legacy,
        seed: u64,
    ) -> Result<Self, Errno> {
        let loader = plan.loader.as_ref().map(File::fd);
        [Some(plan.program.fd()), loader].into_iter().flatten().for_each(|fd| fd.set_close_on_exec(false));
        let (program, loader) = (plan.program.fd().0, loader.map_or(-1, |fd| fd.0));
        let mut message = Message {
            build: BUILD,
            journal,
            scope,
            seed,
            store: store.0,
            engine: engine.0,
            program,
            loader,
            title: [0; 16],
        };
        message.title[..15].iter_mut().zip(&plan.title).for_each(|(to, from)| *to = *from);

        // A pipe may hold as little as one page, and a longer write would block.
        let name = &plan.name.to_bytes()[..plan.name.count_bytes().min(PATH_MAX - size_of::<Message>())];
        let (mut pipe, writer) = File::pipe()?;
        writer.fd().write(&[bytemuck::bytes_of(&message), name].concat())?;
        drop(writer);
        loop {
            let engine = engine.duplicate(pipe.fd().0 + 1)?;
            if engine.fd().0 == pipe.fd().0 + 1 {
                return Ok(Self { engine, _others: [Some(pipe), Some(plan.program), plan.loader] });
            }
            pipe = pipe.fd().duplicate(File::fd(&engine).0)?;
        }
    }

    /// What to execute.
    pub fn engine(&self) -> Fd {
        self.engine.fd()
    }
}

/// Lives on the stack, since it tells how large a heap to reserve.
pub struct Received {
    pub journal: JournalId,
    pub scope: Legacy,
    /// Of a repeatable run's random numbers.
    pub seed: u64,
    pub store: Fd,
    pub engine: Fd,
    pub program: File,
    pub loader: Option<File>,
    title: [u8; 16],
    bytes: [u8; PATH_MAX + 1],
}

impl Received {
    /// `None` if the engine was not started by another.
    pub fn take(executed_as: &CStr) -> Option<Self> {
        let number: u64 = executed_as.to_str().ok()?.strip_prefix("/dev/fd/")?.parse().ok()?;
        let (_engine, pipe) = (File::adopt(number), File::adopt(number.checked_sub(1)?));
        let mut bytes = [0; PATH_MAX + 1];
        pipe.fd().read(&mut bytes[..PATH_MAX]).ok()?;
        let message: Message = bytemuck::pod_read_unaligned(&bytes[..size_of::<Message>()]);
        (message.build == BUILD).then(|| Self {
            journal: message.journal,
            scope: message.scope,
            seed: message.seed,
            store: Fd(message.store),
            engine: Fd(message.engine),
            program: File::adopt(message.program as u64),
            loader: u64::try_from(message.loader).ok().map(File::adopt),
            title: message.title,
            bytes,
        })
    }

    pub fn title(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.title).unwrap_or_default()
    }

    pub fn name(&self) -> CString {
        CStr::from_bytes_until_nul(&self.bytes[size_of::<Message>()..]).unwrap_or_default().into()
    }
}
