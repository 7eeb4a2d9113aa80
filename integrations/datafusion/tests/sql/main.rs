//! Compares queries with stock DataFusion, on the emulator and on a GPU if there is one.

mod cluster;
mod local;
mod table;

use clap::Parser;
use gpusort_datafusion::Gpu;
use gpusort_datafusion::cluster::Command;
use libtest_mimic::{Arguments, Failed, Trial};

type Outcome<T = ()> = Result<T, Failed>;

/// Where the kernels run.
#[derive(Clone, Copy, PartialEq)]
enum Device {
    Emulator,
    Gpu,
}

impl Device {
    fn open(self) -> Outcome<Gpu> {
        Ok(if self == Self::Gpu { Gpu::new(0)? } else { Gpu::emulated() })
    }

    /// The rows of a table to test with.
    fn rows(self) -> usize {
        if self == Self::Gpu { 12_000 } else { 3000 }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The cluster's processes are copies of this program, so that it can be run where there is no other.
    if std::env::args().nth(1).is_some_and(|first| first == "scheduler" || first == "executor") {
        return Command::parse().run();
    }
    let (has_gpu, mut trials) = (Gpu::new(0).is_ok(), Vec::new());
    macro_rules! cases {
        ($($module:ident::$case:ident),*) => {$(
            for (name, device) in [("emulator", Device::Emulator), ("gpu", Device::Gpu)] {
                let run = move || {
                    let mut runtime = tokio::runtime::Builder::new_current_thread();
                    runtime.enable_all().build()?.block_on(Box::pin($module::$case(device)))
                };
                let trial = Trial::test(format!("{name}::{}", stringify!($case)), run);
                trials.push(trial.with_ignored_flag(device == Device::Gpu && !has_gpu));
            }
        )*};
    }
    cases!(
        local::random_queries,
        local::tight_host_memory,
        local::tight_device_memory,
        local::fetch_in_little_memory,
        local::too_little_memory,
        local::sorts_inside_queries,
        local::which_sorts_are_replaced,
        local::cancelling_frees_memory,
        local::runtime_stays_free,
        cluster::distributed_order_by
    );
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
