//! Times calls alone, and beside a one-thread kernel that runs for 30 ms on another stream. A call
//! that waits for that stream takes the whole 30 ms.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use gpusort::Gpu;
use gpusort::internals::open_without_pool;
use gpusort_benches::Card;
use gpusort_inputs::{Distribution, Spinner};

const SPIN: Duration = Duration::from_millis(30);
const MIB: usize = 1 << 20;

/// Prints the host's median time for each call, alone and beside another stream's kernel.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    card: Card,
    /// Allocate as on a device that has no memory pools.
    #[arg(long)]
    without_pool: bool,
    /// How often to time each call.
    #[arg(long, default_value_t = 9)]
    repeats: usize,
}

struct Timer {
    spinner: Spinner,
    repeats: usize,
}

impl Timer {
    /// Prints a row. `prepare` is not timed, and `call` returns the time of the part that is.
    fn row<T>(
        &self,
        name: &str,
        mut prepare: impl FnMut() -> gpusort::Result<T>,
        mut call: impl FnMut(T) -> gpusort::Result<Duration>,
    ) -> Result<()> {
        call(prepare()?)?;
        let mut median_ms = |is_beside| -> Result<f64> {
            let mut times = Vec::new();
            for _ in 0..self.repeats.max(1) {
                let prepared = prepare()?;
                if is_beside {
                    self.spinner.start(SPIN)?;
                }
                times.push(call(prepared)?);
                self.spinner.stop()?;
            }
            times.sort();
            Ok(times[times.len() / 2].as_secs_f64() * 1e3)
        };
        println!("{name},{:.4},{:.4}", median_ms(false)?, median_ms(true)?);
        Ok(())
    }
}

fn time<T>(call: impl FnOnce() -> gpusort::Result<T>) -> gpusort::Result<Duration> {
    let start = Instant::now();
    call().map(|_result| start.elapsed())
}

fn time_drop<T>(value: T) -> gpusort::Result<Duration> {
    let start = Instant::now();
    drop(value);
    Ok(start.elapsed())
}

fn sorts(timer: &Timer, gpu: &Gpu) -> Result<()> {
    let (input, third) = (Distribution::Uniform.generate::<u32>(1 << 22, 1), gpu.new_stream()?);
    timer.row(
        "sort of 2^22 u32",
        || gpu.upload(&input),
        |mut keys| time(|| gpu.sort(&mut keys).run().and_then(|()| gpu.wait())),
    )?;
    timer.row(
        "a third stream's sort of 1000 u32 during that",
        || Ok((gpu.upload(&input)?, third.upload(&input[..1000])?)),
        |(mut keys, mut few)| {
            gpu.sort(&mut keys).run()?;
            time(|| third.sort(&mut few).run().and_then(|()| third.wait()))
        },
    )?;
    timer.row("sum", || gpu.upload(&input[..1000]), |keys| time(|| gpu.sum(&keys).run()))
}

fn memory(timer: &Timer, gpu: &Gpu) -> Result<()> {
    for (size, bytes) in [("4 KiB", 4 << 10), ("16 MiB", 16 * MIB), ("1 GiB", 1024 * MIB)] {
        let zeros = || gpu.zeros::<u8>(bytes).and_then(|buffer| gpu.wait().map(|()| buffer));
        timer.row(&format!("zeros of {size}"), || Ok(()), |()| time(zeros))?;
        timer.row(&format!("drop of {size}"), zeros, time_drop)?;
    }
    let with_scratch = || {
        let stream = gpu.new_stream()?;
        stream.sort(&mut stream.zeros::<u32>(MIB)?).reserve().map(|()| stream)
    };
    timer.row("drop of a stream", with_scratch, time_drop)?;
    let graph = || gpu.capture(gpu.zeros::<u32>(MIB)?, |gpu, keys| gpu.sort(keys).run());
    timer.row("drop of a graph", graph, time_drop)?;
    timer.row("drop of a pinned array", || gpu.pinned::<u8>(MIB), time_drop)
}

fn transfer(timer: &Timer, gpu: &Gpu) -> Result<()> {
    let input = vec![1u8; 64 * MIB];
    timer.row(
        "write of 16 MiB after another stream's of 64",
        || Ok((gpu.zeros(16 * MIB)?, timer.spinner.gpu.zeros(input.len())?)),
        |(mut ours, mut theirs)| {
            thread::scope(|scope| {
                let pending = scope.spawn(|| theirs.write(&input));
                // Beside the kernel, the other write is still waiting after this. Alone, it is done.
                thread::sleep(SPIN / 3);
                let time = time(|| ours.write(&input[..16 * MIB]));
                pending.join().expect("no panic").and(time)
            })
        },
    )
}

fn main() -> Result<()> {
    let Options { card, without_pool, repeats } = Options::parse();
    let gpu = if without_pool { open_without_pool(card.driver(), 0)? } else { card.open()? };
    let timer = Timer { spinner: Spinner::new(&gpu)?, repeats };
    println!("call,alone_ms,beside_ms");
    sorts(&timer, &gpu)?;
    memory(&timer, &gpu)?;
    transfer(&timer, &gpu)
}
