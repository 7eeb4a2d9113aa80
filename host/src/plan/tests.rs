//! The planner's choices, for devices that exist only as numbers.

use gpusort_kernels::data::Faults;
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::{self, SHARED_64K, SHARED_163K};

use super::planner::{Operation, Plan, Target};
use super::scratch::{ALIGNMENT, Placement};
use super::step::Step;
use crate::description::{Array, ByRank, Description, Ranks, SortKey, Spans};
use crate::{Algorithm, Error, Key};

const H100: Target = Target {
    name: "H100",
    multiprocessors: 132,
    shared_bytes: 227 << 10,
    tuning: &SHARED_163K,
    seed: 1,
    faults: Faults(Global::at(1 << 20)),
};

const T4: Target =
    Target { name: "T4", multiprocessors: 40, shared_bytes: 64 << 10, tuning: &SHARED_64K, ..H100 };

fn array<T>(number: u64, len: usize) -> Array {
    Array::at(number << 40, len, size_of::<T>())
}

fn sort<K: Key>(len: usize) -> Description {
    Description::sort(SortKey::column::<K>(array::<K>(1, len), false))
}

fn plan(operation: &dyn Operation) -> Plan<'static> {
    Plan::new(operation, H100, Placement::NOWHERE).unwrap()
}

fn modules(operation: &dyn Operation) -> Vec<String> {
    plan(operation).kernels().iter().map(|kernel| kernel.module()).collect()
}

/// The memory that each memset covers.
fn zeroed(plan: &Plan) -> Vec<(u64, usize)> {
    let extent =
        |step: &Step| if let Step::Zero { to, bytes } = *step { Some((to, bytes)) } else { None };
    plan.steps().iter().filter_map(extent).collect()
}

#[test]
fn a_sort_that_moves_nothing_has_no_steps() {
    let no_bits = Description { bits: Some(5..5), ..sort::<u32>(1000) };
    let rows = |len, width| Description { spans: Spans::rows(width), ..sort::<u32>(len) };
    for description in [sort::<u32>(0), sort::<u32>(1), no_bits, rows(1000, 1), rows(0, 0)] {
        let plan = plan(&description.checked_on_device().unwrap());
        assert!(plan.steps().is_empty() && plan.scratch_bytes() == 0);
    }
}

#[test]
fn the_algorithm_follows_the_length_and_the_width() {
    let two_bit = Description { algorithm: Some(Algorithm::TwoBit), ..sort::<u32>(100) };
    let expected = [
        (sort::<u32>(100), "warp_sort"),
        (sort::<u32>(5000), "block_sort"),
        (sort::<u32>(1 << 26), "adaptive"),
        (sort::<u8>(1 << 26), "counting"),
        (Description { bits: Some(0..16), ..sort::<u64>(1 << 26) }, "eight_bit"),
        (two_bit, "two_bit"),
    ];
    for (description, family) in expected {
        let modules = modules(&description);
        assert!(modules[0].starts_with(family), "{modules:?} is not {family}");
    }
}

#[test]
fn every_kernel_fits_the_shared_memory() {
    for log in 1..31 {
        let pairs = sort::<u64>(1 << log).with_values([array::<u32>(2, 1 << log)]);
        let kernels = Plan::new(&pairs, T4, Placement::NOWHERE).unwrap().kernels();
        assert!(!kernels.is_empty());
        assert!(kernels.iter().all(|kernel| (kernel.shared_bytes)() <= T4.shared_bytes));
    }
    let tiny = Target { shared_bytes: 100, ..T4 };
    let refused = Plan::new(&sort::<u32>(1 << 20), tiny, Placement::NOWHERE).map(drop);
    assert!(matches!(refused, Err(Error::UnsupportedDevice { name, .. }) if name == "T4"));
}

#[test]
fn several_columns_cost_an_argsort_and_a_gather_for_each_16_bytes() {
    const LEN: usize = 1 << 24;
    let argsort = sort::<u32>(LEN).with_indices(array::<u32>(2, LEN));
    let columns = sort::<u32>(LEN).with_values((2..9).map(|number| array::<u32>(number, LEN)));
    let (sorting, all) = (modules(&argsort), modules(&columns));
    let (first, gathers) = all.split_at(sorting.len());
    assert_eq!(first, sorting);
    // Each of the two groups is interleaved, and then gathered.
    assert!(gathers.len() == 4 && gathers.iter().all(|module| module.contains("interleave")));
    // Beside the indices, both groups reuse the scratch of the sort.
    assert!(plan(&columns).scratch_bytes() <= (4 + 16) * LEN + 2 * ALIGNMENT as usize);
}

#[test]
fn the_scratch_fits_its_size_at_any_address() {
    let description = Description { algorithm: Some(Algorithm::EightBit), ..sort::<u32>(1 << 20) };
    let bytes = plan(&description).scratch_bytes();
    for start in [1 << 50, (1 << 50) + 1, (1 << 50) + ALIGNMENT - 1] {
        let plan = Plan::new(&description, H100, Placement::Packed(start)).unwrap();
        let is_inside = |&(to, len): &(u64, usize)| {
            to.is_multiple_of(ALIGNMENT) && start <= to && to + len as u64 <= start + bytes as u64
        };
        assert_eq!(plan.scratch_bytes(), bytes);
        assert!(!zeroed(&plan).is_empty() && zeroed(&plan).iter().all(is_inside));
    }
}

#[test]
fn separate_arrays_are_zeroed_one_by_one() {
    let description = Description { algorithm: Some(Algorithm::EightBit), ..sort::<u32>(1 << 20) };
    let sizes = Plan::new(&description, H100, Placement::Separate(&[])).unwrap();
    let arrays: Vec<_> = (8..).map(|number| number << 40).zip(sizes.array_bytes()).collect();
    let addresses: Vec<_> = arrays.iter().map(|&(address, _)| address).collect();
    let separate = zeroed(&Plan::new(&description, H100, Placement::Separate(&addresses)).unwrap());
    assert_eq!(zeroed(&plan(&description)).len(), 1);
    assert!(separate.len() > 1 && separate.iter().all(|extent| arrays.contains(extent)));
}

#[test]
fn every_kernel_of_a_class_fits_its_devices() {
    for kib in [64, 99, 163, 227] {
        for kernel in tuning::for_device(kib << 10).kernels() {
            assert!((kernel.shared_bytes)() <= kib << 10, "{} on {kib} KiB", kernel.module());
        }
    }
}

/// The launches of a selection in rows of `f32`, and its scratch in percent of the keys' bytes.
fn selection_cost(rows: usize, width: usize, ranks: Ranks) -> (usize, usize) {
    let input = Description { spans: Spans::rows(width), ..sort::<f32>(rows * width) };
    let selection = ByRank::new(input, ranks);
    let keys = array::<f32>(2, selection.result_len().unwrap());
    let plan = plan(&ByRank { keys, ..selection });
    (plan.steps().len(), plan.scratch_bytes().div_ceil(4 * rows * width / 100))
}

#[test]
fn a_selection_in_short_rows_is_one_launch() {
    for rows in [1, 8, 512] {
        for (width, k) in [(256, 8), (32_000, 1), (160_000, 2048)] {
            assert_eq!(selection_cost(rows, width, Ranks::First(k)), (1, 0), "{rows} of {width}");
        }
        assert_eq!(
            selection_cost(rows, 50_000, Ranks::Listed([25_000].into_iter().collect())),
            (1, 0)
        );
    }
}

#[test]
fn a_selection_in_long_rows_takes_little_scratch() {
    for width in (16..=31).flat_map(|log| [3 << log >> 2, 1 << log]) {
        let top = selection_cost(1, width, Ranks::First(100));
        let median = selection_cost(1, width, Ranks::Listed([width / 2].into_iter().collect()));
        assert!(top.0 <= 7 && top.1 <= 4, "{width}: {top:?}");
        let percent = if width < 1 << 25 { 35 } else { 9 };
        assert!(median.0 <= 13 && median.1 <= percent, "{width}: {median:?}");
    }
}
