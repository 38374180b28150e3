#!/usr/bin/env bash
# Cargo builds a crate with a build script: rustc's threads, LLVM and the linker.
set -eu

mkdir src
cat >Cargo.toml <<'END'
[package]
name = "sample"
edition = "2021"
[workspace]
END
echo 'fn main() { println!("cargo::rustc-env=WORDS=one two two"); }' >build.rs
cat >src/main.rs <<'END'
fn main() {
    println!("{:?}", env!("WORDS").split(' ').collect::<std::collections::BTreeSet<_>>());
}
END
cargo build --quiet --offline --release --target-dir target
target/release/sample
