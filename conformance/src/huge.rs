//! Lengths at which 32-bit counts overflow. These are too long to sort on the CPU, so a result must
//! ascend and have the input's order-independent hash.

use anyhow::{Result, ensure};
use gpusort::{Algorithm, Gpu};
use gpusort_inputs::{Distribution, TestKey};
use rayon::prelude::*;

use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases!(HugeGpu: huge_u8, huge_u32, huge_argsort;)
}

const LONGEST: usize = (1 << 32) + 5;

fn multiset<K: TestKey>(keys: &[K]) -> u64 {
    let mix = |key: &K| {
        let product = (key.bits() as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (product ^ product >> 32).wrapping_mul(product | 1)
    };
    keys.par_chunks(1 << 16)
        .map(|chunk| chunk.iter().map(mix).fold(0, u64::wrapping_add))
        .reduce(|| 0, u64::wrapping_add)
}

fn ascends<K: Ord + Sync>(keys: &[K]) -> bool {
    (0..keys.len())
        .into_par_iter()
        .step_by(1 << 16)
        .all(|at| keys[at..keys.len().min(at + (1 << 16) + 1)].is_sorted())
}

/// Sorts prefixes of one input.
fn prefixes<K: TestKey + Ord>(gpu: &Gpu, sorts: &[(usize, Algorithm)]) -> Result<()> {
    let (mut host, mut input, mut keys) =
        (gpu.pinned(LONGEST)?, gpu.zeros(LONGEST)?, gpu.zeros(LONGEST)?);
    Distribution::Uniform.fill::<K>(host.as_mut_slice()?, 1);
    let hashes: Vec<_> = sorts
        .iter()
        .map(|&(len, _)| Ok(multiset(&host.as_slice()?[..len])))
        .collect::<Result<_>>()?;
    input.queue_write(&mut host)?;
    for (&(len, algorithm), hash) in sorts.iter().zip(hashes) {
        gpu.copy(&input, &mut keys)?;
        gpu.sort(&mut keys.slice_mut(..len)?).algorithm(algorithm).run()?;
        let result = &mut host.as_mut_slice()?[..len];
        keys.slice(..len)?.read(result)?;
        ensure!(ascends(result) && multiset(result) == hash, "{len} keys, {algorithm:?}");
    }
    Ok(())
}

fn huge_u8(rig: &Rig) -> Result<()> {
    prefixes::<u8>(&rig.gpu, &super::results::ALGORITHMS.map(|algorithm| (LONGEST, algorithm)))
}

fn huge_u32(rig: &Rig) -> Result<()> {
    let lengths =
        [30, 31, 32].into_iter().flat_map(|log| [(1 << log) - 1, 1 << log, (1 << log) + 1]);
    let sorts: Vec<_> = lengths.chain([LONGEST]).map(|len| (len, Algorithm::default())).collect();
    prefixes::<u32>(&rig.gpu, &sorts)
}

/// The few small keys come last in the input, so their indices need all 64 bits.
fn huge_argsort(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.zeros::<i8>(LONGEST)?;
    keys.slice_mut(LONGEST - 3..)?.write(&[-1, -3, -2])?;
    let (order, last) = (gpu.argsort(&keys).run::<u64>()?, LONGEST as u64 - 1);
    ensure!(order.slice(..5)?.to_vec()? == [last - 1, last, last - 2, 0, 1]);
    ensure!(order.slice(LONGEST - 100_000..)?.to_vec()?.into_iter().eq(last - 100_002..last - 2));
    Ok(())
}
