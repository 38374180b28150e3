//! What all the tests share: building programs, running them with a deadline, and reading reports.

pub mod arithmetic;
pub mod count;
pub mod process;
pub mod procfs;
pub mod program;
pub mod scratch;
pub mod terminal;
pub mod user;

use libtest_mimic::Trial;

/// A test that fails by panicking.
pub fn trial(name: impl Into<String>, body: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        body();
        Ok(())
    })
}

/// One test for each function, named after its module and itself.
macro_rules! trials {
    ($($function:ident),* $(,)?) => {
        vec![$($crate::harness::trial(
            concat!(module_path!(), "::", stringify!($function)).trim_start_matches("engine::"),
            $function,
        )),*]
    };
}
pub(crate) use trials;

/// Whether `/proc/cpuinfo` lists the flag.
pub fn host_has(flag: &str) -> bool {
    static CPU_INFO: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::fs::read_to_string("/proc/cpuinfo").expect("cannot read /proc/cpuinfo"));
    let flags = CPU_INFO.lines().find(|line| line.starts_with("flags")).expect("/proc/cpuinfo has no flags");
    flags.split_whitespace().any(|listed| listed == flag)
}
