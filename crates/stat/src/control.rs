//! The channel through which another process, often the program itself, turns counting on and off.

use crate::error::{Error, Result};
use abacist_launch::inherited_file;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

/// perf sends the NUL too, and its clients read five bytes.
const ACKNOWLEDGEMENT: &[u8] = b"ack\n\0";
const LONGEST_ORDER: usize = 4096;

pub struct Order<'a> {
    pub enable: bool,
    /// `None` is all of them.
    pub event: Option<&'a str>,
}

pub struct Control {
    /// `None` once every writer has gone.
    orders: Option<File>,
    acknowledgements: Option<File>,
    unfinished: Vec<u8>,
}

impl Control {
    pub fn open(channel: &str) -> Result<Self> {
        let unusable = |cause: io::Error| {
            let cure = "write fd:CTL[,ACK] with open descriptors, or fifo:CTL[,ACK] with pipes made by `mkfifo`";
            Error::invalid(format!("cannot use --control {channel}: {cause}"), cure)
        };
        let (kind, names) = channel.split_once(':').unwrap_or_default();
        let open = |name: &str| match (kind, name.parse()) {
            ("fd", Ok(descriptor)) => inherited_file(descriptor),
            // With both ends, opening does not wait for the other side, which may come and go.
            ("fifo", _) => File::options().read(true).write(true).open(name),
            _ => Err(io::ErrorKind::InvalidInput.into()),
        };
        let (orders, acknowledgements) =
            names.split_once(',').map_or((names, None), |(first, second)| (first, Some(second)));
        Ok(Self {
            orders: Some(open(orders).map_err(unusable)?),
            acknowledgements: acknowledgements.map(open).transpose().map_err(unusable)?,
            unfinished: Vec::new(),
        })
    }

    pub fn channel(&self) -> Option<BorrowedFd<'_>> {
        self.orders.as_ref().map(File::as_fd)
    }

    /// Reads what is waiting, and acknowledges each order once `act` has carried it out.
    pub fn obey(&mut self, mut act: impl FnMut(Order)) {
        let mut buffer = [0; LONGEST_ORDER];
        let Some(Ok(len @ 1..)) = self.orders.as_mut().map(|orders| orders.read(&mut buffer)) else {
            self.orders = None;
            return;
        };
        self.unfinished.extend(&buffer[..len]);
        let text = String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).into_owned();
        let mut lines: Vec<&str> = text.split(['\n', '\0']).collect();
        // Some clients send a bare word.
        if let Some(last) = lines.pop_if(|last| !["enable", "disable", "ping"].contains(last)) {
            self.unfinished.extend(last.bytes().take(LONGEST_ORDER));
        }
        for line in lines {
            let (verb, event) =
                line.trim().split_once(' ').map_or((line.trim(), None), |(verb, event)| (verb, Some(event)));
            match verb {
                "enable" | "disable" => act(Order { enable: verb == "enable", event }),
                "ping" | "snapshot" | "stop" | "evlist" => {}
                _ => continue,
            }
            if let Some(acknowledgements) = &mut self.acknowledgements {
                let _ = acknowledgements.write_all(ACKNOWLEDGEMENT);
            }
        }
    }
}
