//! The `abacist` command.

fn main() -> std::process::ExitCode {
    abacist_supervisor::main()
}
