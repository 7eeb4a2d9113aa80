//! See [`Soak`].

use clap::Parser;
use gpusort_conformance::Soak;

fn main() -> anyhow::Result<()> {
    Soak::parse().run()
}
