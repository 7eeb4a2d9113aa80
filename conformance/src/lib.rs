//! One suite for the emulator and for a GPU through each driver. A test is named `rig::case`, and
//! shows as ignored if its rig is missing.

mod after_sort;
mod axis;
mod batches;
mod bit_range;
mod callers;
mod check;
mod errors;
mod fields;
mod functions;
mod host_out_of_place;
mod host_sort;
mod huge;
mod interop;
mod isolation;
mod kernels;
mod modules;
mod numeric;
mod options;
mod out_of_place;
mod parts;
mod per_thread;
mod primitives;
mod ranges;
mod results;
mod scratch;
mod scratch_bound;
mod selection;
mod signed;
mod small_values;
mod soak;
mod spans;
mod streams;
mod structured;
mod tables;
mod top_k;

use std::process::ExitCode;
use std::sync::RwLock;

use anyhow::Result;
use gpusort::internals::{self, Config, Tuning, tuning};
use gpusort::{Driver, Gpu};
use libtest_mimic::{Arguments, Trial};
pub use soak::Soak;

/// A device, and how hard to work it.
pub(crate) struct Rig {
    gpu: Gpu,
    setup: Setup,
}

impl Rig {
    /// The same rig, with separate scratch arrays if its setup asks for them.
    fn with_array_bounds(self) -> Self {
        let gpu = if self.setup.separate_scratch {
            internals::separate_scratch(&self.gpu)
        } else {
            self.gpu
        };
        Self { gpu, setup: self.setup }
    }

    fn driver(&self) -> Driver {
        self.setup.driver.expect("the case needs a GPU")
    }
}

#[derive(Clone, Copy)]
struct Setup {
    name: &'static str,
    /// `None` for the emulator.
    driver: Option<Driver>,
    shared_bytes: u32,
    tuning: &'static Tuning,
    /// Whether the cases that check results give each scratch array its own bounds. The other rigs
    /// cover the packed layout that users get.
    separate_scratch: bool,
    /// The longest input that ordinary cases use.
    max_len: usize,
    /// How many inputs a property test draws.
    draws: u64,
}

/// Which rigs a case runs on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    /// All: it depends on the tile shapes.
    Shapes,
    /// One for each backend.
    Backend,
    /// The same, but a GPU only under the `functions` feature.
    Functions,
    Emulator,
    Gpu,
    /// A GPU, with no other case running. Other libraries wait for the whole context, which CUDA
    /// forbids during any capture.
    WholeGpu,
    /// A GPU with 64 GiB, and a machine with as much. It runs only under `--ignored`.
    HugeGpu,
}

struct Case {
    name: String,
    needs: Needs,
    run: fn(&Rig) -> Result<()>,
}

/// Lists functions as cases, under their own names.
macro_rules! cases {
    ($($needs:ident: $($function:ident),+;)*) => {
        vec![$($(super::Case {
            name: stringify!($function).into(),
            needs: super::Needs::$needs,
            run: $function,
        }),+),*]
    };
}
use cases;

const EMULATOR: Setup = Setup {
    name: "emulator",
    driver: None,
    shared_bytes: u32::MAX,
    tuning: &tuning::TINY,
    separate_scratch: true,
    max_len: 6_000,
    draws: 24,
};

/// A class's shapes for the longest sorts, at any length.
const fn long_shapes(class: Tuning) -> Tuning {
    Tuning { short_adaptive: &[], ..class }
}

/// A class's kernels, with thresholds so low that short inputs reach them all.
const fn low_thresholds(class: Tuning) -> Tuning {
    Tuning { max_buckets: 8, keys_per_counter: 1, least_counted: 20_000, ..long_shapes(class) }
}

static LONG_99K: Tuning = long_shapes(tuning::SHARED_99K);
static LOW_64K: Tuning = low_thresholds(tuning::SHARED_64K);
static LOW_163K: Tuning = low_thresholds(tuning::SHARED_163K);

const SHORT: Setup = Setup { tuning: &LOW_163K, max_len: 30_000, draws: 3, ..EMULATOR };

const CUST: Setup = Setup {
    name: "cust",
    driver: Some(Driver::Cust),
    tuning: &tuning::SHIPPED,
    separate_scratch: false,
    max_len: 2_200_000,
    draws: 40,
    ..EMULATOR
};

const SETUPS: [Setup; 7] = [
    EMULATOR,
    Setup { name: "emulator_227k", shared_bytes: 227 << 10, separate_scratch: false, ..SHORT },
    Setup { name: "emulator_64k", shared_bytes: 64 << 10, tuning: &LOW_64K, ..SHORT },
    CUST,
    Setup { name: "cudarc", driver: Some(Driver::Cudarc), separate_scratch: true, ..CUST },
    Setup {
        name: "gpu_99k",
        driver: Some(Driver::Cudarc),
        shared_bytes: 99 << 10,
        tuning: &LONG_99K,
        ..CUST
    },
    Setup {
        name: "gpu_64k",
        driver: Some(Driver::Cudarc),
        shared_bytes: 64 << 10,
        tuning: &tuning::SHARED_64K,
        separate_scratch: true,
        ..CUST
    },
];

impl Setup {
    /// The `seed` chooses the emulator's schedule and the adaptive sort's samples.
    fn open(self, seed: u64) -> gpusort::Result<Rig> {
        let emulation =
            Config { seed: Some(seed), shared_bytes: self.shared_bytes, ..Config::default() };
        let gpu = match self.driver {
            Some(driver) => Gpu::with_driver(driver, 0)?,
            None => internals::emulate(emulation),
        };
        let gpu = internals::limit_shared_memory(&gpu, self.shared_bytes);
        // SAFETY: each setup has a shipped or the tiny tuning, or the former with 8 buckets.
        let gpu = unsafe { internals::tune(&gpu, self.tuning) };
        // Neighbouring seeds would choose nearly the same samples, so their bits are spread.
        let gpu = internals::seed_samples(&gpu, (seed as u32).wrapping_mul(0x9e37_79b9));
        Ok(Rig { gpu, setup: self })
    }

    fn runs(self, needs: Needs) -> bool {
        let is_plain = self.shared_bytes == u32::MAX;
        match needs {
            Needs::Shapes => true,
            Needs::Backend | Needs::Functions => is_plain,
            Needs::Emulator => is_plain && self.driver.is_none(),
            Needs::Gpu | Needs::WholeGpu | Needs::HugeGpu => is_plain && self.driver.is_some(),
        }
    }
}

/// Runs the tests that the command line selects.
pub fn run() -> ExitCode {
    // Tools that slow a GPU down a thousandfold need short inputs.
    let short = std::env::var_os("GPUSORT_SHORT").is_some();
    let mut trials = Vec::new();
    for setup in SETUPS {
        let shortened = Setup { tuning: SHORT.tuning, max_len: SHORT.max_len, draws: 9, ..setup };
        let setup = if short && setup.driver.is_some() { shortened } else { setup };
        let is_missing = matches!(
            setup.open(0),
            Err(gpusort::Error::NoDriver { .. } | gpusort::Error::NoDevice)
        );
        let of_results = [
            results::cases,
            spans::cases,
            structured::cases,
            top_k::cases,
            selection::cases,
            batches::cases,
            fields::cases,
            tables::cases,
            functions::cases,
            primitives::cases,
            after_sort::cases,
            kernels::cases,
            options::cases,
            parts::cases,
            small_values::cases,
            signed::cases,
            numeric::cases,
            out_of_place::cases,
            ranges::cases,
            axis::cases,
        ];
        // These count allocations, or check that nothing waits, and so need the packed scratch.
        let others = [
            modules::cases,
            host_out_of_place::cases,
            host_sort::cases,
            errors::cases,
            scratch::cases,
            streams::cases,
            callers::cases,
            isolation::cases,
            interop::cases,
            per_thread::cases,
            huge::cases,
            scratch_bound::cases,
        ];
        let lists = of_results
            .map(|list| (list(), true))
            .into_iter()
            .chain(others.map(|list| (list(), false)));
        let cases = lists.flat_map(|(cases, checks_results)| {
            cases.into_iter().map(move |case| (case, checks_results))
        });
        let cases = cases.filter(|(case, _)| setup.runs(case.needs));
        for (seed, (Case { name, needs, run }, checks_results)) in (0..).zip(cases) {
            let test = move || {
                static TURN: RwLock<()> = RwLock::new(());
                let _turn = match needs {
                    Needs::WholeGpu => (None, Some(TURN.write())),
                    _ => (Some(TURN.read()), None),
                };
                let rig = setup.open(seed)?;
                run(&if checks_results { rig.with_array_bounds() } else { rig })
                    .map_err(|error| format!("{error:#}").into())
            };
            let trial = Trial::test(format!("{}::{name}", setup.name), test);
            let lacks_ptx = needs == Needs::Functions
                && setup.driver.is_some()
                && !gpusort_test_functions::HAS_PTX;
            trials
                .push(trial.with_ignored_flag(is_missing || lacks_ptx || needs == Needs::HugeGpu));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
