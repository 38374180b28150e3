//! What the C library knows about words, numbers and dates. This crate has no other unsafe code.
#![allow(unsafe_code)]

use abacist_launch::Signal;
use std::ffi::{CStr, c_char};
use std::ptr;

pub struct Punctuation {
    pub thousands: String,
    pub decimal: String,
}

impl Default for Punctuation {
    fn default() -> Self {
        Self { thousands: String::new(), decimal: ".".into() }
    }
}

impl Punctuation {
    /// As `LC_NUMERIC` has it.
    pub fn of_user() -> Self {
        // SAFETY: the strings are copied before the locale that owns them is freed.
        unsafe {
            let locale = libc::newlocale(libc::LC_NUMERIC_MASK, c"".as_ptr(), ptr::null_mut());
            if locale.is_null() {
                return Self::default();
            }
            let [thousands, decimal] =
                [libc::THOUSEP, libc::RADIXCHAR].map(|item| copy(libc::nl_langinfo_l(item, locale)));
            libc::freelocale(locale);
            Self { thousands, decimal }
        }
    }

    pub fn plain(&self, number: f64, decimals: usize) -> String {
        format!("{number:.decimals$}").replace('.', &self.decimal)
    }

    pub fn grouped(&self, number: f64, decimals: usize) -> String {
        let mut text = self.plain(number, decimals);
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        (1..digits)
            .rev()
            .filter(|index| (digits - index) % 3 == 0)
            .for_each(|index| text.insert_str(index, &self.thousands));
        text
    }
}

pub fn describe_signal(signal: Signal) -> String {
    // SAFETY: `strsignal` gives a string for any number, which lasts until this thread calls it again.
    unsafe { copy(libc::strsignal(signal.0)) }
}

/// The local time, as `ctime` writes it, newline included.
pub fn now() -> String {
    let mut text = [0; 32];
    // SAFETY: `ctime_r` writes at most 26 bytes, so `text` ends in NUL whether it succeeds or not.
    unsafe {
        libc::ctime_r(&libc::time(ptr::null_mut()), text.as_mut_ptr());
        copy(text.as_ptr())
    }
}

/// # Safety
/// `text` is a C string.
unsafe fn copy(text: *const c_char) -> String {
    // SAFETY: the caller says so.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}
