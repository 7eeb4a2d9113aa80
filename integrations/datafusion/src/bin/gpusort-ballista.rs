//! Starts a scheduler or an executor of a Ballista cluster.

use std::process::ExitCode;

use clap::Parser;
use gpusort_datafusion::cluster::Command;

fn main() -> ExitCode {
    let outcome = Command::parse().run();
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
