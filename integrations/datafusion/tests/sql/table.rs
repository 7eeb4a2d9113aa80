//! Random tables and queries, and the comparison of results.

use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int32Type};
use datafusion::arrow::util::display::array_value_to_string;
use fastrand::Rng;

use crate::Outcome;

/// What queries may sort by.
const KEYS: [&str; 11] = [
    "small",
    "big",
    "ratio",
    "price",
    "day",
    "flag",
    "word",
    "text",
    "city",
    "big % 7",
    "upper(text)",
];

/// Batches of 100 rows. Only `id` has no nulls and no ties, and `tags` cannot be a key on a GPU.
pub fn batches(rows: usize, seed: u64, city_type: &DataType) -> Outcome<Vec<RecordBatch>> {
    let rng = &mut Rng::with_seed(seed);
    (0..rows)
        .step_by(100)
        .map(|first| batch(rng, first as i32, (rows - first).min(100), city_type))
        .collect()
}

fn batch(rng: &mut Rng, first: i32, rows: usize, city_type: &DataType) -> Outcome<RecordBatch> {
    let mut column = |most: i32| {
        Int32Array::from_iter((0..rows).map(|_| (rng.u8(..8) > 0).then(|| rng.i32(-most..=most))))
    };
    let text = |numbers: Int32Array, prefix| {
        StringArray::from_iter(numbers.iter().map(|n| n.map(|n| format!("{prefix}{n}"))))
    };
    let ratios = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, -2.5, 1e-300];
    let tags = column(3);
    let columns: [(_, ArrayRef); 11] = [
        ("id", Arc::new(Int32Array::from_iter_values(first..first + rows as i32))),
        ("small", cast(&column(3), &DataType::Int8)?),
        ("big", cast(&column(i32::MAX), &DataType::Int64)?),
        (
            "ratio",
            Arc::new(Float64Array::from_iter(
                column(3).iter().map(|n| n.map(|n| ratios[(n + 3) as usize])),
            )),
        ),
        ("price", cast(&column(500), &DataType::Decimal128(15, 2))?),
        ("day", cast(&column(30), &DataType::Date32)?),
        ("flag", cast(&column(1), &DataType::Boolean)?),
        ("word", Arc::new(text(column(20), ""))),
        ("text", cast(&text(column(300), "a long common prefix, "), &DataType::Utf8View)?),
        ("city", cast(&text(column(5), "city "), city_type)?),
        (
            "tags",
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
                tags.iter().map(|n| Some([n])),
            )),
        ),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, array)| (name, array, name != "id")),
    )?)
}

/// A query of the table `t` that has only one right answer.
pub fn query(rng: &mut Rng, rows: usize) -> String {
    let keys = Vec::from_iter((0..rng.usize(1..4)).map(|_| KEYS[rng.usize(..KEYS.len())]));
    let term = |key| {
        format!(
            "{key} {} NULLS {}",
            ["ASC", "DESC"][rng.usize(..2)],
            ["FIRST", "LAST"][rng.usize(..2)]
        )
    };
    let terms = Vec::from_iter(keys.iter().map(term)).join(", ");
    let limit = match rng.u8(..5) {
        0 => format!("LIMIT {}", rng.usize(1..rows / 10)),
        1 => format!("LIMIT {} OFFSET 7", rng.usize(1..2 * rows)),
        _ => String::new(),
    };
    if rng.bool() {
        return format!("SELECT * FROM t ORDER BY {terms}, id DESC {limit}");
    }
    // Tied rows look alike if only the keys are selected.
    let selected =
        Vec::from_iter(keys.iter().enumerate().map(|(number, key)| format!("{key} AS k{number}")));
    format!("SELECT {} FROM t WHERE id % 9 > 0 ORDER BY {terms} {limit}", selected.join(", "))
}

/// Checks that two results have the same rows in the same order, however they are divided into batches.
pub fn same_rows(found: &[RecordBatch], expected: &[RecordBatch], sql: &str) -> Outcome {
    let (found, expected) = (rows(found)?, rows(expected)?);
    assert_eq!(found.len(), expected.len(), "{sql}");
    for (number, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert_eq!(found, expected, "row {number} of {sql}");
    }
    Ok(())
}

/// Each value as text. A null is empty, which no value is.
pub fn rows(batches: &[RecordBatch]) -> Outcome<Vec<Vec<String>>> {
    let row = |batch: &RecordBatch, row| {
        batch
            .columns()
            .iter()
            .map(|column| array_value_to_string(column, row))
            .collect::<Result<_, _>>()
    };
    let rows = batches
        .iter()
        .flat_map(|batch| (0..batch.num_rows()).map(move |number| row(batch, number)));
    Ok(rows.collect::<Result<_, _>>()?)
}
