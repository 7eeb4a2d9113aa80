//! Random operations, on many threads and in many processes.

use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use gpusort::{Driver, Gpu};
use gpusort_inputs::for_each_key;
use gpusort_test_functions::{ByA, HAS_PTX};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::bit_range::BitRange;
use super::spans::any_size;
use super::{
    CUST, EMULATOR, Rig, Setup, fields, functions, host_sort, primitives, results, selection,
    spans, streams, top_k,
};

/// The draws in a process from which its resident memory must be level, and to within how much.
const LONG_RUN: u64 = 10_000;
const SLACK_MIB: usize = 32;

/// Draws random operations, types, sizes, distributions and options, and verifies each result.
#[derive(Parser)]
pub struct Soak {
    /// The operations that each process draws. Each has at least one sort.
    #[arg(long, default_value_t = 1000)]
    draws: u64,
    /// The seed of the first. To repeat a failure, give its seed and `--draws 1 --processes 1`.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 8)]
    processes: u64,
    /// Each has a stream of its own.
    #[arg(long, default_value_t = 8)]
    threads: u64,
    /// Use the emulator, and no GPU.
    #[arg(long)]
    emulated: bool,
}

impl Soak {
    /// Runs it, and reports the memory in use on the way.
    pub fn run(&self) -> Result<()> {
        if self.processes > 1 {
            return self.spread();
        }
        #[cfg(target_env = "gnu")]
        // SAFETY: no other thread runs yet. An arena for each thread would hide a leak behind up to
        // 64 MiB each of freed memory, which `malloc_trim` cannot return.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1)
        };
        let setup = if self.emulated {
            EMULATOR
        } else {
            Setup { driver: Some(Driver::default()), ..CUST }
        };
        let rigs = (0..self.threads).map(|_| setup.open(0)).collect::<Result<Vec<_>, _>>()?;
        let mut resident = Vec::new();
        for [first, end] in
            [0, 1, 2, 3].map(|part| [part, part + 1].map(|part| self.seed + self.draws * part / 4))
        {
            thread::scope(|scope| {
                let work = |(rig, skip)| {
                    let mut seeds = (first + skip..end).step_by(rigs.len());
                    scope.spawn(move || {
                        seeds.try_for_each(|seed| {
                            draw(rig, seed).with_context(|| format!("seed {seed}"))
                        })
                    })
                };
                let threads: Vec<_> = rigs.iter().zip(0..).map(work).collect();
                threads.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
            })?;
            rigs.iter().map(|rig| &rig.gpu).try_for_each(Gpu::release_scratch)?;
            resident.push(resident_mib()?);
            let held = rigs.iter().map(|rig| gpusort::internals::allocations(&rig.gpu)).max();
            ensure!(held <= Some(0), "{held:?} allocations are left before seed {end}");
        }
        println!(
            "{} draws from seed {} are right; resident MiB by quarters: {resident:?}",
            self.draws, self.seed
        );
        // By the middle of a long run, the driver has all the kernels.
        let has_grown = self.draws >= LONG_RUN && resident[3] > resident[1] + SLACK_MIB;
        ensure!(!has_grown, "the resident memory grows");
        Ok(())
    }

    fn spread(&self) -> Result<()> {
        let start = |number| {
            let mut child = Command::new(std::env::current_exe()?);
            let options = [
                ("draws", self.draws),
                ("seed", self.seed + number * self.draws),
                ("threads", self.threads),
                ("processes", 1),
            ];
            child.args(options.map(|(name, value)| format!("--{name}={value}")));
            child.args(self.emulated.then_some("--emulated")).spawn()
        };
        let children = (0..self.processes).map(start).collect::<Result<Vec<_>, _>>()?;
        let statuses =
            children.into_iter().map(|mut child| child.wait()).collect::<Result<Vec<_>, _>>()?;
        ensure!(statuses.iter().all(|status| status.success()), "a process failed");
        Ok(())
    }
}

fn resident_mib() -> Result<usize> {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only returns freed memory to the system, which `malloc` is otherwise slow to do.
    unsafe {
        libc::malloc_trim(0)
    };
    Ok(memory_stats::memory_stats().context("no figure for resident memory")?.physical_mem >> 20)
}

fn draw(rig: &Rig, seed: u64) -> Result<()> {
    let rng = &mut SmallRng::seed_from_u64(seed);
    // Most draws are short, so that there can be many.
    let max_len = rig.setup.max_len
        >> if rng.random_ratio(1, 16) { 0 } else { rig.setup.max_len.ilog2() / 4 };
    let rig = &Rig { gpu: rig.gpu.clone(), setup: Setup { max_len, ..rig.setup } };
    let (gpu, len) = (&rig.gpu, any_size(rng, max_len));
    match rng.random_range(0..64) {
        0 => primitives::check_scans::<u64>(gpu, len, seed)?,
        1 => primitives::check_selection::<[u16; 3], u8>(gpu, len, rng.random_range(0..=8))?,
        2 => primitives::check_counts::<f32>(gpu, len)?,
        3 => primitives::check_scatters::<u32, u64, u8>(gpu, len | 1)?,
        4 => primitives::check_runs::<u8, u32>(gpu, &fields::tying(len, seed))?,
        5 => primitives::check_lower_bounds::<i64>(gpu, len)?,
        6 | 7 if HAS_PTX || rig.setup.driver.is_none() => {
            functions::check(gpu, fields::tying(len + 2, seed), ByA)?
        }
        8 => fields::by_columns(rig)?,
        9 => fields::by_several_fields(rig)?,
        10 => streams::drop_in_flight(rig)?,
        11 => streams::graph_keeps_its_memory(rig)?,
        12 => fields::by_columns_that_fit_a_key(rig)?,
        13..16 => gpu.release_scratch()?,
        _ => {}
    }
    for_each_key!(K => sort::<K> as fn(&Rig, &mut SmallRng) -> Result<()>).choose(rng).unwrap()(
        rig, rng,
    )
}

fn sort<K: BitRange>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    match rng.random_range(0..8) {
        0..3 => {
            let (trial, form) = results::draw::<K>(rig, rng);
            form(&trial, &rig.gpu)
        }
        3..6 => spans::draw_spans::<K>(rig, rng),
        6 => match rng.random_range(0..3) {
            0 => top_k::draw_top_k::<K>(rig, rng),
            1 => top_k::draw_ragged::<K>(rig, rng),
            _ => selection::draw_ranks::<K>(rig, rng),
        },
        _ => host_sort::draw_host::<K>(rig, rng),
    }
}
