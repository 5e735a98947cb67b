//! The `gpuspend` command.

fn main() -> std::process::ExitCode {
    gpuspend::main()
}
