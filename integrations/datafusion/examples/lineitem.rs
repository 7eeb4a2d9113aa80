//! Times `ORDER BY` on TPC-H's `lineitem` beside stock DataFusion and DuckDB, from memory to Arrow batches.

use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::datasource::MemTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use gpusort_datafusion::{Gpu, GpuSort, WithGpuSort};
use tpchgen::generators::LineItemGenerator;
use tpchgen_arrow::LineItemArrow;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times four queries with and without the GPU, checks that they agree, and prints CSV.
#[derive(Parser)]
struct Options {
    /// The scale factor. Each unit has about six million rows.
    #[arg(long, default_value_t = 5.0)]
    scale: f64,
    /// Also time DuckDB, through this Python, which must have `duckdb` and `pyarrow`.
    #[arg(long)]
    python: Option<String>,
    /// Run the kernels on the CPU, which only serves to check this program.
    #[arg(long)]
    emulated: bool,
}

/// The name of each query, what it selects, and its order.
const QUERIES: [[&str; 3]; 4] = [
    ["sql_date", "l_orderkey, l_shipdate", "l_shipdate"],
    [
        "sql_three",
        "l_orderkey, l_returnflag, l_shipdate, l_extendedprice",
        "l_returnflag, l_shipdate, l_extendedprice DESC",
    ],
    ["sql_comment", "l_orderkey, l_comment", "l_comment"],
    ["sql_wide", "*", "l_shipdate, l_partkey"],
];

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = if options.emulated { Gpu::emulated() } else { Gpu::new(0)? };
    let state = SessionStateBuilder::new_with_default_features()
        .with_gpu_sort(GpuSort::from(gpu).with_min_rows(0));
    let (ours, stock) = (SessionContext::new_with_state(state.build()), SessionContext::new());

    let partitions =
        lineitem(options.scale, stock.copied_config().target_partitions() as i32).await?;
    let rows: usize = partitions.iter().flatten().map(RecordBatch::num_rows).sum();
    let table = Arc::new(MemTable::try_new(LineItemArrow::schema_ref(), partitions)?);
    ours.register_table("lineitem", table.clone())?;
    stock.register_table("lineitem", table)?;

    let queries = QUERIES
        .map(|[_, columns, order]| format!("SELECT {columns} FROM lineitem ORDER BY {order}"));
    let duckdb = match &options.python {
        Some(python) => time_duckdb(python, &stock, &queries).await?,
        None => Vec::new(),
    };
    println!("workload,n,distribution,peer,ms,peer_ms,ratio");
    for (number, ([name, _, order], sql)) in QUERIES.iter().zip(&queries).enumerate() {
        let (ms, found) = time(&ours, sql, order).await?;
        let (stock_ms, expected) = time(&stock, sql, order).await?;
        assert!(found == expected, "wrong result for {name}");
        let peers = [("datafusion", stock_ms)]
            .into_iter()
            .chain(duckdb.get(number).map(|&ms| ("duckdb", ms)));
        for (peer, peer_ms) in peers {
            println!("{name},{rows},lineitem,{peer},{ms:.1},{peer_ms:.1},{:.2}", peer_ms / ms);
        }
    }
    Ok(())
}

/// DuckDB's time for each query, in milliseconds.
async fn time_duckdb(
    python: &str,
    context: &SessionContext,
    queries: &[String],
) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().to_string_lossy();
    context.table("lineitem").await?.write_parquet(&path, Default::default(), None).await?;
    let mut peer = std::process::Command::new(python);
    let output = peer.args(["-c", include_str!("duckdb_peer.py"), &path]).args(queries).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    String::from_utf8(output.stdout)?.lines().map(|line| Ok(line.parse()?)).collect()
}

async fn lineitem(scale: f64, parts: i32) -> Result<Vec<Vec<RecordBatch>>> {
    let generate = |part| {
        tokio::task::spawn_blocking(move || {
            LineItemArrow::new(LineItemGenerator::new(scale, part, parts)).collect()
        })
    };
    let parts = futures::future::try_join_all((1..=parts).map(generate)).await?;
    Ok(parts
        .into_iter()
        .collect::<std::result::Result<_, datafusion::arrow::error::ArrowError>>()?)
}

/// The median of three times in milliseconds, after one to warm up, and the digest of the result.
async fn time(context: &SessionContext, sql: &str, order: &str) -> Result<(f64, [u64; 2])> {
    let digest = digest(&context.sql(sql).await?.collect().await?, order)?;
    let mut times = [0.0; 3];
    for time in &mut times {
        let start = Instant::now();
        let _batches = context.sql(sql).await?.collect().await?;
        *time = start.elapsed().as_secs_f64() * 1e3;
    }
    times.sort_by(f64::total_cmp);
    Ok((times[1], digest))
}

/// A hash of the sequence of keys, and one of the set of rows. Neither depends on the order of ties.
fn digest(batches: &[RecordBatch], order: &str) -> Result<[u64; 2]> {
    let (mut of_keys, mut of_rows) = (0u64, 0u64);
    for batch in batches {
        let fields = batch.schema_ref().fields().iter().enumerate();
        let keys = Vec::from_iter(
            fields.filter(|(_, field)| order.contains(field.name())).map(|(number, _)| number),
        );
        of_keys = hashes(&batch.project(&keys)?)?
            .iter()
            .fold(of_keys, |sum, &hash| sum.wrapping_mul(31).wrapping_add(hash));
        of_rows = hashes(batch)?.into_iter().fold(of_rows, u64::wrapping_add);
    }
    Ok([of_keys, of_rows])
}

fn hashes(batch: &RecordBatch) -> Result<Vec<u64>> {
    let fields = batch.columns().iter().map(|column| SortField::new(column.data_type().clone()));
    let rows = RowConverter::new(fields.collect())?.convert_columns(batch.columns())?;
    Ok(rows.iter().map(|row| BuildHasherDefault::<DefaultHasher>::new().hash_one(row)).collect())
}
