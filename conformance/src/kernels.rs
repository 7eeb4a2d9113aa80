//! Runs every shipped kernel that fits the card, on inputs so short that a sanitizer can follow.

use anyhow::{Result, ensure};
use gpusort::internals::tuning::{Family, SHIPPED, single};
use gpusort::internals::{Info, Tuning, is_loaded, shared_memory, tune};
use gpusort::{Aggregate, Algorithm, FloatOrder, Gpu};
use gpusort_inputs::Distribution::{self, And3, Outlier, Reversed, Uniform, Zipf};
use gpusort_inputs::{TestKey, for_each_key};
use gpusort_test_functions::ByA;

use super::bit_range::BitRange;
use super::check::{Parts, Trial, noise};
use super::numeric::always_checking;
use super::{
    Case, Needs, Rig, Setup, after_sort, axis, fields, functions, options, parts, primitives,
    ranges, signed, top_k,
};

pub fn cases() -> Vec<Case> {
    let case = |name: &str, needs, run| Case { name: format!("kernels_{name}"), needs, run };
    let by_key = |name, key, run| case(&format!("{name}_{key}"), Needs::Gpu, run);
    let narrow = for_each_key!(K in u8, u16 => by_key("counting", K::NAME, counting::<K>));
    let all = for_each_key!(K in u8, u16, u32, u64, u128 => {
        [
            by_key("radix", K::NAME, radix::<K>),
            by_key("warps", K::NAME, warps::<K>),
            by_key("blocks", K::NAME, blocks::<K>),
            by_key("selection", K::NAME, selection::<K>),
            by_key("adaptive", K::NAME, adaptive::<K>),
        ]
    });
    let wide = for_each_key!(K in u32, u64, u128 => by_key("partition", K::NAME, partition::<K>));
    let families = all.into_iter().flatten().chain(wide).chain(narrow);
    families.chain([case("single", Needs::Functions, singles)]).collect()
}

/// Lets short inputs through to the kernels for long ones.
const NO_SHORTCUTS: Tuning = Tuning {
    quick_warp: &[],
    quick_block: &[],
    one_block: &[],
    max_buckets: 8,
    keys_per_counter: 1,
    ..SHIPPED
};

fn check_loaded<'a>(gpu: &Gpu, mut kernels: impl Iterator<Item = &'a Info>) -> Result<()> {
    kernels.try_for_each(|kernel| {
        ensure!(is_loaded(gpu, kernel), "{} was not reached", kernel.module());
        Ok(())
    })
}

/// Runs the `trials` of each family for `K`, under a tuning that has `only` that one.
fn each_family<K: BitRange, F: Family>(
    gpu: &Gpu,
    families: impl IntoIterator<Item = &'static F>,
    only: fn(&'static [F]) -> Tuning,
    trials: impl Fn(&F) -> Vec<Trial>,
) -> Result<()> {
    let suits =
        |family: &&F| family.widths().key == size_of::<K>() && family.fits(shared_memory(gpu));
    for family in families.into_iter().filter(suits) {
        // SAFETY: this only leaves out families of a valid tuning.
        let gpu = unsafe { tune(gpu, Box::leak(Box::new(only(std::slice::from_ref(family))))) };
        let sort = match family.widths().value {
            0 => Trial::sort::<K, ()>,
            4 => Trial::sort::<K, u32>,
            _ => Trial::sort::<K, u64>,
        };
        let trials = trials(family);
        trials.iter().try_for_each(|trial| sort(trial, &gpu))?;
        // Smaller values take other branches of the same kernels.
        match family.widths().value {
            _ if !family.widths().packed => {}
            4 => trials[0].sort::<K, u16>(&gpu)?,
            _ => trials[0].sort::<K, [u8; 7]>(&gpu)?,
        }
        check_loaded(&gpu, family.kernels())?;
    }
    Ok(())
}

fn trials(len: u32, distributions: &[Distribution]) -> Vec<Trial> {
    distributions.iter().map(|&distribution| Trial::of(len as usize, distribution)).collect()
}

fn radix<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    let trial = |algorithm, tile: u32, bits| {
        vec![Trial { algorithm, bits, ..Trial::of(tile as usize * 9 / 4, And3) }]
    };
    each_family::<K, _>(
        gpu,
        SHIPPED.two_bit,
        |two_bit| Tuning { two_bit, ..SHIPPED },
        |family| trial(Algorithm::TwoBit, family.scatter.tile, Some(0..4)),
    )?;
    each_family::<K, _>(
        gpu,
        SHIPPED.eight_bit,
        |eight_bit| Tuning { eight_bit, ..SHIPPED },
        |family| {
            let bits = (family.widths().value > 0).then_some(0..K::BITS.min(16));
            trial(Algorithm::EightBit, family.pass.tile, bits)
        },
    )
}

fn counting<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    let only = |counting| Tuning { counting, ..NO_SHORTCUTS };
    each_family::<K, _>(gpu, SHIPPED.counting, only, |_| trials(70_001, &[Zipf]))
}

fn warps<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    let only = |one_warp| Tuning { one_warp, ..NO_SHORTCUTS };
    each_family::<K, _>(gpu, SHIPPED.quick_warp.iter().chain(SHIPPED.one_warp), only, |family| {
        let rows = |width| Trial { parts: Parts::Rows(width), ..Trial::of(5 * width, Zipf) };
        vec![rows(3), rows(family.capacity() as usize - 1)]
    })
}

fn blocks<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    let only = |one_block| Tuning { one_block, ..NO_SHORTCUTS };
    let families = [SHIPPED.quick_block, SHIPPED.one_block, SHIPPED.many_blocks];
    each_family::<K, _>(gpu, families.into_iter().flatten(), only, |family| {
        trials(family.sort.tile - 40, &[Uniform, Zipf, Outlier])
    })
}

/// Two splits and further rounds, and then all in one launch.
fn adaptive<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    let only = |adaptive| Tuning { adaptive, short_adaptive: &[], ..NO_SHORTCUTS };
    let families = SHIPPED.adaptive.iter().chain(SHIPPED.short_adaptive);
    each_family::<K, _>(gpu, families, only, |family| {
        let (bucket, round) = (family.finish.tile, family.rounds.tile);
        let long = trials(5 * bucket.max(round), &[Zipf, Distribution::FoolsSample]);
        // Narrow keys come to these kernels only in rows and segments.
        if size_of::<K>() < 4 {
            let segments =
                |trial: Trial| Trial { parts: Parts::Segments(vec![1, trial.len]), ..trial };
            return long.into_iter().map(segments).collect();
        }
        [long, trials(2 * round + 1, &[Uniform, Reversed])].concat()
    })
}

fn partition<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    let only =
        |partition| Tuning { partition, short_adaptive: &[], ..parts::in_parts(NO_SHORTCUTS) };
    each_family::<K, _>(gpu, SHIPPED.partition, only, |family| {
        trials(family.scatter.tile * 7 / 2, &[Zipf])
    })
}

fn selection<K: BitRange>(Rig { gpu, .. }: &Rig) -> Result<()> {
    static WITH_FILTERS: Tuning = Tuning { longest_read_in_block: 0, ..SHIPPED };
    // SAFETY: that threshold is safe at any value.
    let (gpu, keys) = (&unsafe { tune(gpu, &WITH_FILTERS) }, And3.generate::<K>(66_000, 1));
    for (len, width, k) in
        [(500, 100, 5), (66_000, 66, 40), (30_001, 30_001, 9), (20_000, 20_000, 4000)]
    {
        top_k::check(gpu, &keys[..len], width, k, false)?;
    }
    let families = SHIPPED.selection.iter().filter(|family| family.widths().key == size_of::<K>());
    check_loaded(gpu, families.flat_map(Family::kernels))
}

fn singles(rig: &Rig) -> Result<()> {
    let (gpu, len) = (&rig.gpu, 9001);
    let _: [(); 5] = for_each_key!(K in u8, u16, u32, u64, u128 => {
        let keys = And3.generate::<K>(len, 1);
        primitives::check_counts::<K>(gpu, len)?;
        primitives::check_lower_bounds::<K>(gpu, len)?;
        primitives::check_runs::<K, u32>(gpu, &keys)?;
        primitives::check_scatters::<K, u32, u8>(gpu, len)?;
        after_sort::check_merge::<K, u32>(gpu, keys.clone(), len / 3, false)?;
        after_sort::check_unique::<K, u32>(gpu, &keys)?;
        axis::check::<K, u8>(gpu, &[3, 70, 67], 1)?;
        after_sort::check_reduce_by_key::<K, f32>(gpu, &keys, Aggregate::Sum)?;
        after_sort::check_reduce_by_key::<K, i64>(gpu, &keys, Aggregate::Least)?
    });
    primitives::check_scans::<u32>(gpu, len, 1).and(primitives::check_scans::<u64>(gpu, len, 1))?;
    after_sort::check_scan::<f32>(gpu, len, &Parts::Whole, true)?;
    after_sort::check_scan::<f64>(gpu, len, &Parts::Segments(vec![1, 9, 8000]), false)?;
    Trial { parts: Parts::Segments(vec![1, 9, 99]), ..Trial::of(100, Uniform) }
        .sort::<u32, ()>(gpu)?;
    let numeric =
        Trial { float_order: FloatOrder::Numeric, tie_percent: 30, ..Trial::of(len, And3) };
    let checking = &always_checking(gpu, rig.setup.tuning);
    let _: [(); 3] = for_each_key!(K in half::f16, f32, f64 => numeric.sort::<K, ()>(checking)?);
    signed::signed_negatives(rig).and(ranges::ranges_with_padding(rig))?;
    let short = &Rig { gpu: gpu.clone(), setup: Setup { max_len: 300, ..rig.setup } };
    fields::by_one_field(short).and(fields::by_several_fields(short))?;
    fields::by_columns_that_fit_a_key(short).and(options::values_columns_share_records(short))?;
    super::tables::reach_every_kernel(gpu)?;
    functions::by_each_method(rig, |rig| functions::check(&rig.gpu, noise(len, 1), ByA))?;
    check_loaded(gpu, single::kernels().into_iter())
}
