//! No option of a builder is dropped or undone, and empty shapes give empty results.

use anyhow::{Result, ensure};
use gpusort::{Algorithm, Error};
use gpusort_inputs::Distribution;

use super::check::{holds, noise, same};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: every_values_column_moves, values_columns_share_records, every_host_values_column_moves, conflicting_options,
            conflicting_host_options, no_keys_in_rows_of_none;
    }
}

/// Keys with many ties, and values columns of three sizes.
#[derive(Clone)]
struct Table {
    keys: Vec<u16>,
    words: Vec<u32>,
    bytes: Vec<u8>,
    structs: Vec<[u8; 11]>,
}

impl Table {
    fn new(len: usize) -> Self {
        let keys = Distribution::Distinct256.generate(len, 1);
        Self { keys, words: noise(len, 2), bytes: noise(len, 3), structs: noise(len, 4) }
    }

    /// The table after a stable sort of each segment.
    fn sorted(&self, offsets: &[u32]) -> Self {
        let mut order = Vec::from_iter(0..self.keys.len());
        for span in offsets.windows(2) {
            order[span[0] as usize..span[1] as usize].sort_by_key(|&i| self.keys[i]);
        }
        fn gathered<T: Copy>(column: &[T], order: &[usize]) -> Vec<T> {
            order.iter().map(|&i| column[i]).collect()
        }
        Self {
            keys: gathered(&self.keys, &order),
            words: gathered(&self.words, &order),
            bytes: gathered(&self.bytes, &order),
            structs: gathered(&self.structs, &order),
        }
    }

    fn check(&self, expected: &Self) -> Result<()> {
        same(&self.keys, &expected.keys).and(same(&self.words, &expected.words))?;
        same(&self.bytes, &expected.bytes).and(same(&self.structs, &expected.structs))
    }
}

fn every_values_column_moves(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (mut keys, mut x, mut y) =
        (gpu.upload(&[3, 1, 2])?, gpu.upload(&[30, 10, 20])?, gpu.upload(b"cab")?);
    gpu.sort(&mut keys).values(&mut x).values(&mut y).run()?;
    holds(&x, &[10, 20, 30]).and(holds(&y, b"abc"))?;

    let len = setup.max_len as u32 / 6 * 2;
    let (input, count) = (Table::new(len as usize), gpu.upload(&[len - 7])?);
    let shapes =
        [vec![0, len], vec![0, len - 7], vec![0, len / 2, len], vec![3, 5, 90, 90, len - 1]];
    for (shape, offsets) in shapes.iter().enumerate() {
        let (mut keys, mut words) = (gpu.upload(&input.keys)?, gpu.upload(&input.words)?);
        let (mut bytes, mut structs) = (gpu.upload(&input.bytes)?, gpu.upload(&input.structs)?);
        let (segments, mut units) = (gpu.upload(offsets)?, gpu.zeros::<()>(len as usize)?);
        let sort = gpu.sort(&mut keys).values(&mut words).values(&mut units);
        let sort = sort.values(&mut bytes).values(&mut structs);
        match shape {
            0 => sort.run()?,
            1 => sort.len_from(&count).run()?,
            2 => sort.rows(len as usize / 2).run()?,
            _ => sort.segments(&segments).run()?,
        }
        let (keys, words) = (keys.to_vec()?, words.to_vec()?);
        let found = Table { keys, words, bytes: bytes.to_vec()?, structs: structs.to_vec()? };
        found.check(&input.sorted(offsets))?;
    }
    Ok(())
}

/// Columns of one, two and three words make full records, and one with an unused word.
pub fn values_columns_share_records(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = setup.max_len.min(300_000);
    let (input, count) = (noise::<u16>(len, 1), gpu.upload(&[len as u32 - 7])?);
    let mut order = Vec::from_iter(0..len);
    order[..len - 7].sort_by_key(|&i| input[i]);
    fn holds_moved<T: bytemuck::Pod>(
        column: &gpusort::Buffer<T>,
        seed: u64,
        order: &[usize],
    ) -> Result<()> {
        let input = noise::<T>(order.len(), seed);
        holds(column, &Vec::from_iter(order.iter().map(|&i| input[i])))
    }
    let (mut a, mut b) = (gpu.upload(&noise::<u32>(len, 2))?, gpu.upload(&noise::<u64>(len, 3))?);
    let (mut c, mut d) =
        (gpu.upload(&noise::<[u32; 3]>(len, 4))?, gpu.upload(&noise::<u64>(len, 5))?);
    let (mut e, mut f) = (gpu.upload(&noise::<u32>(len, 6))?, gpu.upload(&noise::<u32>(len, 7))?);
    let (mut keys, mut g) = (gpu.upload(&input)?, gpu.upload(&noise::<u32>(len, 8))?);
    let sort = gpu.sort(&mut keys).len_from(&count).values(&mut a).values(&mut b).values(&mut c);
    sort.values(&mut d).values(&mut e).values(&mut f).values(&mut g).run()?;
    [(&a, 2), (&e, 6), (&f, 7), (&g, 8)]
        .iter()
        .try_for_each(|(column, seed)| holds_moved(column, *seed, &order))?;
    holds_moved(&b, 3, &order).and(holds_moved(&c, 4, &order)).and(holds_moved(&d, 5, &order))
}

/// On the CPU, in one batch, in several batches and in chunks.
fn every_host_values_column_moves(Rig { gpu, .. }: &Rig) -> Result<()> {
    for (len, limit) in [(100, usize::MAX), (4000, usize::MAX), (8000, 150_000)] {
        for offsets in [vec![0, len], vec![3, 5, 40, 40, len - 1]] {
            let (mut table, mut total) = (Table::new(len as usize), 0);
            let expected = table.sorted(&offsets);
            let Table { keys, words, bytes, structs } = &mut table;
            let sort = gpu.sort_host(keys).values(words).values(bytes).values(structs);
            let sort = sort.device_memory_limit(limit).progress(|at| total = at.total);
            if offsets.len() > 2 { sort.segments(&offsets) } else { sort }.run()?;
            table.check(&expected)?;
            let (used_gpu, was_chunked) = (total > 0, total > 2 * u64::from(len));
            ensure!(
                used_gpu == (len > 100) && was_chunked == (limit < usize::MAX),
                "{total} of {len}"
            );
        }
    }
    Ok(())
}

/// Checks that each call is refused because its two options conflict.
macro_rules! conflict {
    ($($first:literal, $second:literal: $call:expr;)*) => {
        $(fails!($call, Error::ConflictingOptions { first: $first, second: $second });)*
    };
}

fn conflicting_options(Rig { gpu, .. }: &Rig) -> Result<()> {
    const KEYS: [u32; 4] = [3, 1, 2, 0];
    let (keys, out) = (&mut gpu.upload(&KEYS)?, &mut gpu.upload(&KEYS)?);
    let (offsets, len) = (&gpu.upload(&[0u32, 4])?, &gpu.upload(&[3u32])?);
    let (a, b) = (&mut gpu.zeros(4096)?, &mut gpu.zeros(4096)?);
    let (first, second) = (Algorithm::TwoBit, Algorithm::EightBit);
    conflict! {
        "rows", "segments": gpu.sort(keys).rows(2).segments(offsets).run();
        "segments", "rows": gpu.sort(keys).segments(offsets).rows(2).run();
        "rows", "rows": gpu.sort(keys).rows(2).rows(4).scratch_bytes();
        "segments", "segments": gpu.sort(keys).segments(offsets).segments(offsets).reserve();
        "bits", "bits": gpu.sort(keys).bits(0..1).bits(1..2).run();
        "len_from", "len_from": gpu.sort(keys).len_from(len).len_from(len).run();
        "scratch", "scratch": gpu.sort(keys).scratch(a).scratch(b).run();
        "algorithm", "algorithm": gpu.sort(keys).algorithm(first).algorithm(second).run();
        "rows", "segments": gpu.argsort(keys).rows(2).segments(offsets).run::<u32>();
        "bits", "bits": gpu.argsort(keys).bits(0..1).bits(1..2).run_into(out);
        "rows", "rows": gpu.top_k(keys, 1).rows(2).rows(4).run::<u32>();
        "len_from", "len_from": gpu.sort_columns().ascending(keys).len_from(len).len_from(len).run();
        "len_from", "len_from": gpu.argsort_columns().ascending(keys).len_from(len).len_from(len).run_into(out);
        "len_from", "len_from": gpu.gather(keys, keys).len_from(len).len_from(len).run_into(out);
        "len_from", "len_from": gpu.scatter(keys, keys).len_from(len).len_from(len).run_into(out);
        "len_from", "len_from": gpu.lower_bound(keys, keys).len_from(len).len_from(len).run_into(out);
        "starting_at", "starting_at": gpu.inclusive_scan(keys).starting_at(1).starting_at(2).run_into(out);
        "scratch", "scratch": gpu.sum(keys).scratch(a).scratch(b).run();
    }
    holds(keys, &KEYS).and(holds(out, &KEYS))?;

    // A second `descending` does not reverse the first.
    gpu.sort(keys).descending().descending().run()?;
    holds(keys, &[3, 2, 1, 0])
}

fn conflicting_host_options(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, offsets, any) = (&mut [3u32, 1, 2, 0], &[0u32, 4], Algorithm::Adaptive);
    conflict! {
        "rows", "segments": gpu.sort_host(keys).rows(2).segments(offsets).run();
        "segments", "rows": gpu.argsort_host(keys).segments(offsets).rows(2).run::<u32>();
        "bits", "bits": gpu.sort_host(keys).bits(0..1).bits(1..2).run();
        "algorithm", "algorithm": gpu.sort_host(keys).algorithm(any).algorithm(any).run();
        "progress", "progress": gpu.sort_host(keys).progress(drop).progress(drop).run();
        "device_memory_limit", "device_memory_limit":
            gpu.sort_host(keys).device_memory_limit(1 << 20).device_memory_limit(2 << 20).run();
    }
    same(keys, &[3, 1, 2, 0])
}

fn no_keys_in_rows_of_none(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut keys, mut values) = (gpu.zeros::<u32>(0)?, gpu.zeros::<u8>(0)?);
    gpu.sort(&mut keys).values(&mut values).rows(0).run()?;
    ensure!(gpu.argsort(&keys).rows(0).run::<u32>()?.is_empty());
    let (best, indices) = gpu.top_k(&keys, 0).rows(0).run::<u32>()?;
    ensure!(best.is_empty() && indices.is_empty());
    fails!(gpu.top_k(&keys, 1).rows(0).run::<u32>(), Error::TooFewKeys { k: 1, width: 0 });

    gpu.sort_host::<u32>(&mut []).rows(0).run()?;
    gpu.sort_host::<u32>(&mut []).rows(0).algorithm(Algorithm::Adaptive).run()?;
    ensure!(
        gpu.argsort_host::<u32>(&[]).rows(0).device_memory_limit(4096).run::<u32>()?.is_empty()
    );
    fails!(gpu.sort(&mut gpu.zeros::<u32>(1)?).rows(0).run(), Error::BadWidth { width: 0, len: 1 });
    Ok(gpu.wait()?)
}
