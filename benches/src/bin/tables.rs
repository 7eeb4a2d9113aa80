//! Times argsorts of TPC-H's `lineitem` by several columns and by strings, beside CUB.

use anyhow::{Result, ensure};
use clap::Parser;
use gpusort::{ArgsortColumns, Gpu};
use gpusort_benches::peers::{CubTables, PeerOptions};
use gpusort_benches::timing::median;
use gpusort_benches::{Card, Report};
use rayon::prelude::*;
use tpchgen::generators::{LineItem, LineItemGenerator};

/// Times argsorts of `lineitem` beside CUB, checks them against it, and prints CSV.
#[derive(Parser)]
struct Options {
    /// The rows of the tables of numbers. The table of strings has half as many.
    #[arg(long, default_value_t = 60_000_000)]
    rows: usize,
    /// Only build the peer, which needs no GPU.
    #[arg(long)]
    build_peers: bool,
    #[command(flatten)]
    card: Card,
    #[command(flatten)]
    peers: PeerOptions,
}

/// The `k` of the runs with a limit.
const LIMIT: usize = 100;

fn main() -> Result<()> {
    let options = Options::parse();
    let cub = CubTables::open(&options.peers)?;
    if options.build_peers {
        return Ok(());
    }
    let (gpu, rows) = (&options.card.open()?, options.rows);
    let mut report = Report::default();
    let mut add = |workload: &str, peer, (peer_ms, expected): (f64, Vec<u32>), argsort: &Begin| {
        let ms = time(gpu, &expected, argsort)?;
        eprintln!(
            "{workload} with a limit of {LIMIT}: {:.3} ms",
            time(gpu, &expected[..LIMIT], argsort)?
        );
        report.add((workload, expected.len(), "lineitem"), peer, ms, peer_ms)
    };

    let items = lineitem(rows, |item| {
        let date = item.l_shipdate.to_unix_epoch().into();
        [item.l_extendedprice.0, date, item.l_suppkey, item.l_partkey, item.l_quantity]
    });
    let [price, date, supplier, part, quantity] =
        std::array::from_fn(|column| items.par_iter().map(|item| item[column]).collect::<Vec<_>>());

    let prices =
        gpu.upload(&price.par_iter().map(|&cents| i128::from(cents)).collect::<Vec<_>>())?;
    let dates = gpu.upload(&date.par_iter().map(|&days| days as i32).collect::<Vec<_>>())?;
    let three = [gpu.upload(&supplier)?, gpu.upload(&part)?, gpu.upload(&quantity)?];
    let (offsets, bytes) = concatenated(&lineitem(rows / 2, |item| item.l_comment))?;
    let (offsets, bytes) = (gpu.upload(&offsets)?, gpu.upload(&bytes)?);

    let peer = cub.packed(gpu, &packed(&[&price, &date]))?;
    add("columns_decimal128_date", "cub_packed", peer, &|| {
        gpu.argsort_columns().ascending(&prices).ascending(&dates)
    })?;
    let peer = cub.packed(gpu, &packed(&[&supplier, &part, &quantity]))?;
    add("columns_three_i64", "cub_packed", peer, &|| {
        three.iter().fold(gpu.argsort_columns(), ArgsortColumns::ascending)
    })?;
    // SAFETY: the offsets are those of the bytes.
    let peer = unsafe { cub.merge_strings(gpu, &offsets, &bytes) }?;
    add("strings_comment", "cub_merge_strings", peer, &|| {
        gpu.argsort_columns().ascending_strings(&offsets, &bytes)
    })?;
    report.summarise();
    Ok(())
}

/// Begins one of our argsorts.
type Begin<'a> = dyn Fn() -> ArgsortColumns<'a> + 'a;

/// The median time of an argsort whose limit is the length of its `expected` result.
fn time(gpu: &Gpu, expected: &[u32], argsort: &Begin) -> Result<f64> {
    let mut order = gpu.zeros::<u32>(expected.len())?;
    let ms =
        median(9, || Ok(gpu.time(|| argsort().limit(expected.len()).run_into(&mut order))?.1))?;
    ensure!(order.to_vec()? == expected, "wrong result");
    Ok(ms)
}

/// Something from each of the first `rows` of a table that is about that long.
fn lineitem<T: Send>(rows: usize, select: impl Fn(LineItem<'static>) -> T + Sync) -> Vec<T> {
    const PARTS: i32 = 256;
    // The table has about six million rows for each unit of scale, but may fall a little short.
    let scale = (rows as f64 * 1.002 + 5000.0) / 6e6;
    let part = |part| LineItemGenerator::new(scale, part, PARTS).iter().map(&select);
    let mut items: Vec<T> = (1..=PARTS).into_par_iter().flat_map_iter(part).collect();
    items.truncate(rows);
    items
}

/// The columns side by side, each less its least value and in the fewest bits.
fn packed(columns: &[&[i64]]) -> Vec<u64> {
    let mut keys = vec![0; columns[0].len()];
    for column in columns {
        let [least, most] =
            [column.par_iter().min(), column.par_iter().max()].map(|end| *end.unwrap_or(&0));
        let bits = i64::BITS - (most - least).leading_zeros();
        keys.par_iter_mut()
            .zip(*column)
            .for_each(|(key, value)| *key = *key << bits | (value - least) as u64);
    }
    keys
}

/// The offsets and the bytes of some strings.
fn concatenated(strings: &[&str]) -> Result<(Vec<i32>, Vec<u8>)> {
    let (mut offsets, mut bytes) = (vec![0], Vec::new());
    for string in strings {
        bytes.extend(string.as_bytes());
        offsets.push(bytes.len().try_into()?);
    }
    Ok((offsets, bytes))
}
