//! `abacist-engine`. Its entry point is in the runtime crate.
#![cfg_attr(target_arch = "x86_64", no_std, no_main)]

#[cfg(target_arch = "x86_64")]
#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    abacist_runtime::panicked(panic)
}

#[cfg(not(target_arch = "x86_64"))]
fn main() -> std::process::ExitCode {
    eprintln!("abacist: the engine needs an x86-64 processor");
    125.into()
}
