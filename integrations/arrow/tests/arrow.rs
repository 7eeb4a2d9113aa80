//! Compares every supported type with arrow-rs's own order, on the emulator and on a GPU if there is one.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, i256};
use arrow_ord::sort::LexicographicalComparator;
use arrow_select::concat::{concat, concat_batches};
use arrow_select::take::{take, take_record_batch};
use fastrand::Rng;
use gpusort_arrow::{ChunkedColumn, Gpu, Reordered, SortColumn, SortOptions, Sorter, is_too_large};
use libtest_mimic::{Arguments, Failed, Trial};

type Outcome = Result<(), Failed>;

/// A sorter, and about how many rows to give it.
type Rig = (Sorter, usize);

type Case = fn(&Rig) -> Outcome;

fn main() {
    let cases: [(&str, Case); 5] = [
        ("every_type", every_type),
        ("columns_in_chunks", columns_in_chunks),
        ("record_batches", record_batches),
        ("bad_input", bad_input),
        ("too_little_device_memory", too_little_device_memory),
    ];
    let (has_gpu, mut trials) = (Gpu::new(0).is_ok(), Vec::new());
    for (name, case) in cases {
        let on_gpu = move || case(&(Sorter::new(Gpu::new(0)?), 70_000));
        trials.push(Trial::test(format!("gpu::{name}"), on_gpu).with_ignored_flag(!has_gpu));
        trials.push(Trial::test(format!("emulator::{name}"), move || {
            case(&(Sorter::new(Gpu::emulated()), 300))
        }));
    }
    trials.push(Trial::test("gpu::free_functions", free_functions).with_ignored_flag(!has_gpu));
    trials.push(Trial::test("no_gpu_is_an_error", no_gpu_is_an_error).with_ignored_flag(has_gpu));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// An array of each supported type, with ties, extreme values and some nulls. Each is a slice.
fn arrays(rng: &mut Rng, len: usize) -> Vec<ArrayRef> {
    let all = len + 3;
    let pool =
        [0, 1, -1, i128::MIN, i128::MAX, 1 << 63, 0x7fc0_0000, 0x8000, rng.i128(..), rng.i128(..)];
    let bits = Vec::from_iter(
        (0..all).map(|_| if rng.bool() { pool[rng.usize(..10)] } else { rng.i128(..) }),
    );
    let nulls = rng.bool().then(|| NullBuffer::from_iter((0..all).map(|_| rng.u8(..5) > 0)));
    macro_rules! numbers {
        ($($type:ty),*; $convert:expr) => {
            vec![$(Arc::new(PrimitiveArray::<$type>::new(bits.iter().copied().map($convert).collect(), nulls.clone())) as ArrayRef),*]
        };
    }
    let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
    let word = |rng: &mut Rng| ["", "\0", "a", "é", "a common prefix "][rng.usize(..5)];
    let texts = Vec::from_iter(
        (0..all).map(|row| is_valid(row).then(|| String::from_iter((0..3).map(|_| word(rng))))),
    );
    let strings = || texts.iter().map(Option::as_deref);
    let bytes = || strings().map(|text| text.map(str::as_bytes));
    let fixed = (0..all).map(|row| is_valid(row).then(|| bits[row].to_be_bytes()));
    // The dictionary is not sorted, and may have nulls and repeats of its own.
    let codes = Int8Array::from_iter((0..all).map(|_| (rng.u8(..9) > 0).then(|| rng.i8(0..3))));
    let others: Vec<ArrayRef> = vec![
        Arc::new(NullArray::new(all)),
        Arc::new(BooleanArray::new(bits.iter().map(|bits| bits & 1 == 1).collect(), nulls.clone())),
        Arc::new(StringArray::from_iter(strings())),
        Arc::new(LargeStringArray::from_iter(strings())),
        Arc::new(StringViewArray::from_iter(strings())),
        Arc::new(BinaryArray::from_iter(bytes())),
        Arc::new(LargeBinaryArray::from_iter(bytes())),
        Arc::new(BinaryViewArray::from_iter(bytes())),
        Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(fixed, 16).unwrap()),
        Arc::new(DictionaryArray::new(
            codes.clone(),
            Arc::new(StringArray::from_iter(strings().take(3))),
        )),
        Arc::new(DictionaryArray::new(
            codes,
            Arc::new(Float32Array::from(vec![Some(0.0), None, Some(-0.0)])),
        )),
    ];
    let groups = [
        numbers!(Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
            Date32Type, Date64Type, Time32SecondType, Time64NanosecondType, TimestampMicrosecondType,
            DurationSecondType, IntervalYearMonthType, Decimal32Type, Decimal64Type; |bits| bits as _),
        numbers!(Decimal128Type; |bits| bits),
        numbers!(Decimal256Type; |bits| i256::from_parts(bits as u128, bits % 3)),
        numbers!(Float16Type; |bits| half::f16::from_bits(bits as u16)),
        numbers!(Float32Type; |bits| f32::from_bits(bits as u32)),
        numbers!(Float64Type; |bits| f64::from_bits(bits as u64)),
        others,
    ];
    groups.into_iter().flatten().map(|array| array.slice(3, len)).collect()
}

fn draw_options(rng: &mut Rng) -> SortOptions {
    SortOptions::new(rng.bool(), rng.bool())
}

fn draw_limit(rng: &mut Rng, len: usize) -> Option<usize> {
    [None, None, None, Some(0), Some(len / 20), Some(len / 2), Some(usize::MAX)][rng.usize(..7)]
}

/// Ranges that cover `0..len`, of which some are empty, as starts and lengths.
fn draw_cuts(rng: &mut Rng, len: usize, count: usize) -> Vec<(usize, usize)> {
    let mut ends = Vec::from_iter((1..count).map(|_| rng.usize(..=len)).chain([0, len]));
    ends.sort_unstable();
    ends.windows(2).map(|pair| (pair[0], pair[1] - pair[0])).collect()
}

/// A stable sort by arrow-rs's comparator.
fn expected(columns: &[SortColumn], limit: Option<usize>) -> Result<UInt32Array, Failed> {
    let comparator = LexicographicalComparator::try_new(columns)?;
    let mut order = Vec::from_iter(0..columns[0].values.len() as u32);
    order.sort_by(|&a, &b| comparator.compare(a as usize, b as usize));
    order.truncate(limit.unwrap_or(usize::MAX));
    Ok(order.into())
}

fn every_type((sorter, len): &Rig) -> Outcome {
    let rng = &mut Rng::with_seed(1);
    for len in [0, 1, 40, 41, 42, 43, *len] {
        for values in arrays(rng, len) {
            let (options, limit) =
                (Some(draw_options(rng)).filter(|_| rng.u8(..5) > 0), draw_limit(rng, len));
            let found = sorter.sort_to_indices(&values, options, limit)?;
            let case = format!("{len} of {}, {options:?}, limit {limit:?}", values.data_type());
            assert!(found == expected(&[SortColumn { values, options }], limit)?, "{case}");
        }
    }
    Ok(())
}

fn columns_in_chunks((sorter, len): &Rig) -> Outcome {
    for seed in 0..12 {
        let (rng, mut chunked, mut whole) = (&mut Rng::with_seed(seed), Vec::new(), Vec::new());
        let kinds = arrays(rng, 0).len();
        // Each half of a column has its own nulls and its own dictionary.
        let halves = [arrays(rng, len / 2), arrays(rng, len / 2)];
        for kind in Vec::from_iter((0..rng.usize(1..5)).map(|_| rng.usize(..kinds))) {
            let (options, halves) =
                (draw_options(rng), halves.each_ref().map(|half| half[kind].as_ref()));
            let mut cut = |half: &dyn Array| {
                Vec::from_iter(
                    draw_cuts(rng, len / 2, 3)
                        .into_iter()
                        .map(|(start, len)| half.slice(start, len)),
                )
            };
            chunked.push(ChunkedColumn {
                name: "key".into(),
                chunks: halves.map(&mut cut).concat(),
                options,
            });
            whole.push(SortColumn { values: concat(&halves)?, options: Some(options) });
        }
        let limit = draw_limit(rng, *len);
        let order = expected(&whole, limit)?;
        assert!(sorter.lexsort_chunks(&chunked, limit)? == order, "seed {seed}");
        assert!(sorter.lexsort_to_indices(&whole, limit)? == order, "seed {seed}");
    }
    Ok(())
}

fn lists(len: usize) -> ArrayRef {
    let list = |row| (row % 5 > 0).then(|| vec![Some(row as i32); row % 3]);
    Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>((0..len).map(list)))
}

fn record_batches((sorter, len): &Rig) -> Outcome {
    let rng = &mut Rng::with_seed(2);
    let columns = arrays(rng, *len).into_iter().chain([lists(*len)]);
    let table = RecordBatch::try_from_iter(
        columns.enumerate().map(|(i, column)| (format!("c{i}"), column)),
    )?;
    for (batch_count, limit) in [(1, None), (7, Some(len / 2)), (200, None), (200, Some(3))] {
        let keys = [("c23", draw_options(rng)), ("c26", draw_options(rng))];
        let batches = Vec::from_iter(
            draw_cuts(rng, *len, batch_count)
                .into_iter()
                .map(|(start, len)| table.slice(start, len)),
        );
        let sorted = sorter.sort_batches(&batches, &keys, limit, len / 3)?;

        let keys = keys.map(|(name, options)| SortColumn {
            values: table[name].clone(),
            options: Some(options),
        });
        let rows = take_record_batch(&table, &expected(&keys, limit)?)?;
        assert!(sorted.iter().all(|batch| batch.num_rows() <= len / 3));
        for (found, wanted) in
            concat_batches(&table.schema(), &sorted)?.columns().iter().zip(rows.columns())
        {
            assert!(
                decoded(found)? == decoded(wanted)?,
                "{} from {batch_count} batches",
                found.data_type()
            );
        }
    }
    assert!(sorter.sort_batches(&[], &[("c0", SortOptions::default())], None, 9)?.is_empty());
    Ok(())
}

/// A null of a dictionary may be in its keys or in its values, and `==` tells those apart.
fn decoded(array: &ArrayRef) -> Result<ArrayRef, Failed> {
    Ok(match cast::AsArray::as_any_dictionary_opt(array) {
        Some(dictionary) => take(dictionary.values(), dictionary.keys(), None)?,
        None => array.clone(),
    })
}

fn bad_input((sorter, _): &Rig) -> Outcome {
    fn fails<T: std::fmt::Debug>(result: Result<T, arrow_schema::ArrowError>, message: &str) {
        let error = result.unwrap_err();
        assert!(error.to_string().contains(message) && !is_too_large(&error), "{error}");
    }
    let (numbers, options) =
        (Arc::new(Int32Array::from(vec![2, 1, 3])) as ArrayRef, SortOptions::default());
    let batch = RecordBatch::try_from_iter([("id", numbers.clone()), ("tags", lists(3))])?;
    let batches = [batch.clone()];
    fails(
        sorter.sort_batches(&batches, &[("tags", options)], None, 9),
        "column `tags` on a GPU: List",
    );
    fails(sorter.sort_batches(&batches, &[("age", options)], None, 9), "age");
    fails(sorter.sort_batches(&batches, &[("id", options)], None, 0), "at least one row");
    fails(
        sorter.sort_batches(&[batch.clone(), batch.project(&[0])?], &[("id", options)], None, 9),
        "batch 1",
    );
    fails(Reordered::new(vec![batch], vec![3].into()), "not among the 3 rows");

    let column = |values| SortColumn { values, options: None };
    fails(sorter.lexsort_to_indices(&[], None), "at least one column");
    fails(
        sorter.lexsort_to_indices(&[column(numbers.clone()), column(lists(3))], None),
        "column `1`",
    );
    fails(
        sorter.lexsort_to_indices(&[column(numbers.clone()), column(numbers.slice(0, 2))], None),
        "has 2 rows",
    );
    let chunks = vec![numbers, Arc::new(UInt32Array::from(vec![1]))];
    fails(
        sorter.lexsort_chunks(&[ChunkedColumn { name: "id".into(), chunks, options }], None),
        "both Int32 and UInt32",
    );
    Ok(())
}

fn too_little_device_memory((sorter, _): &Rig) -> Outcome {
    let words = StringArray::from_iter_values((0..500).rev().map(|number| format!("{number:03}")));
    // The first limit is too small for the keys, and the second for the scratch.
    for limit in [1000, 12_000] {
        let limited = sorter.clone().with_device_memory_limit(limit);
        assert!(is_too_large(&limited.sort_to_indices(&words, None, None).unwrap_err()));
    }
    assert_eq!(sorter.sort_to_indices(&words, None, Some(2))?.values(), &[499, 498]);
    assert!(is_too_large(
        &sorter.sort_to_indices(&NullArray::new((1 << 31) + 1), None, None).unwrap_err()
    ));
    Ok(())
}

fn free_functions() -> Outcome {
    let values: ArrayRef = Arc::new(StringArray::from(vec![Some("b"), None, Some("a")]));
    assert_eq!(gpusort_arrow::sort_to_indices(&values, None, None)?.values(), &[1, 2, 0]);
    let column = SortColumn { values, options: Some(SortOptions::new(true, false)) };
    assert_eq!(gpusort_arrow::lexsort_to_indices(&[column], Some(2))?.values(), &[0, 2]);
    Ok(())
}

fn no_gpu_is_an_error() -> Outcome {
    let error =
        gpusort_arrow::sort_to_indices(&Int32Array::from(vec![2, 1]), None, None).unwrap_err();
    assert!(error.to_string().contains("NVIDIA driver"), "{error}");
    Ok(())
}
