//! Links the engine as a static PIE with no C library, so that a stray use of one is a link error.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").as_deref() == Ok("x86_64") {
        for flag in ["-nostartfiles", "-nostdlib", "-static-pie"] {
            println!("cargo::rustc-link-arg-bin=abacist-engine={flag}");
        }
    }
}
