//! Runs the conformance suite. It takes the arguments of any Rust test binary.

fn main() -> std::process::ExitCode {
    gpusort_conformance::run()
}
