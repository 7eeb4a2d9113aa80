//! See [`Soak`].

use clap::Parser;
use gpusort_demo::conformance::Soak;

fn main() -> anyhow::Result<()> {
    Soak::parse().run()
}
