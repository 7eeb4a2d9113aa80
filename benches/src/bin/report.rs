//! Turns the comparison's CSV into a Markdown table or a chart.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use gpusort_benches::Row;
use gpusort_benches::cell::{Cell, Form};
use plotters::prelude::*;

/// Turns the comparison's CSV into a Markdown table or a chart.
#[derive(Parser)]
enum Report {
    /// Print each row with its memory floor.
    Table {
        csv: PathBuf,
        /// The rate of a device copy in GB/s, as the comparison prints it.
        copy_rate: f64,
        /// Print only this many rows, those with the lowest ratios.
        #[arg(long)]
        worst: Option<usize>,
    },
    /// Draw keys per second against the number of keys, as SVG.
    Chart { csv: PathBuf, svg: PathBuf, title: String },
}

fn main() -> Result<()> {
    match Report::parse() {
        Report::Table { csv, copy_rate, worst } => table(read(&csv)?, copy_rate, worst),
        Report::Chart { csv, svg, title } => chart(&read(&csv)?, &svg, &title),
    }
}

fn read(path: &Path) -> Result<Vec<Row>> {
    Ok(csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?)
}

fn table(mut rows: Vec<Row>, copy_rate: f64, worst: Option<usize>) -> Result<()> {
    if let Some(count) = worst {
        rows.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));
        rows.truncate(count);
    }
    println!("| Workload | Keys | Input | Floor, ms | gpusort, ms | Peer, ms | Ratio |");
    println!("|---|--:|---|--:|--:|--:|--:|");
    for Row { workload, n, distribution, ms, peer_ms, ratio, .. } in &rows {
        let floor =
            Cell::parse(workload, *n, distribution)?.least_traffic() as f64 / copy_rate / 1e6;
        let keys = if n.is_power_of_two() { format!("2^{}", n.ilog2()) } else { n.to_string() };
        println!(
            "| `{workload}` | {keys} | {distribution} | {floor:.3} | {ms:.3} | {peer_ms:.3} | {ratio:.2} |"
        );
    }
    Ok(())
}

/// A workload in words.
fn describe(row: &Row) -> Result<String> {
    let cell = Cell::parse(&row.workload, row.n, &row.distribution)?;
    let keys = format!("{}-bit keys", 8 * cell.bytes()[0] / cell.n);
    Ok(match cell.form {
        Form::Keys => keys,
        Form::Pairs => format!("{keys} with 32-bit values"),
        _ => cell.workload,
    })
}

/// A power of ten, such as `10M`.
fn count(exponent: i32) -> String {
    let (digits, thousands) = (exponent as usize % 3, exponent as usize / 3);
    format!("1{}{}", "0".repeat(digits), ["", "K", "M", "B", "T"][thousands])
}

/// Draws one panel for each workload, with a line for gpusort and an equally heavy one for CUB.
fn chart(rows: &[Row], svg: &Path, title: &str) -> Result<()> {
    let rate = |n: usize, ms: f64| n as f64 / ms / 1e6;
    let top =
        rows.iter().map(|row| rate(row.n, row.ms.min(row.peer_ms))).fold(0.0, f64::max) * 1.05;
    let workloads = Vec::from_iter(rows.chunk_by(|a, b| a.workload == b.workload));

    let area = SVGBackend::new(svg, (320 * workloads.len() as u32, 380)).into_drawing_area();
    area.fill(&WHITE)?;
    let panels = area.titled(title, ("sans-serif", 22))?.split_evenly((1, workloads.len()));
    for (panel, series) in panels.iter().zip(workloads) {
        let sizes = series[0].n as f64..series[series.len() - 1].n as f64;
        let mut chart = ChartBuilder::on(panel)
            .caption(describe(&series[0])?, ("sans-serif", 18))
            .margin(12)
            .x_label_area_size(44)
            .y_label_area_size(48)
            .build_cartesian_2d(sizes.log_scale(), 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 15))
            .x_desc("Number of keys")
            .x_label_formatter(&|n| count(n.log10().round() as i32))
            .y_desc("Billions of keys per second")
            .y_label_formatter(&|rate| format!("{rate:.0}"))
            .draw()?;

        type Time = fn(&Row) -> f64;
        let sides: [(_, _, Time); 2] = [
            ("gpusort", RGBColor(0, 114, 178), |row| row.ms),
            ("CUB", RGBColor(213, 94, 0), |row| row.peer_ms),
        ];
        for (side, colour, ms) in sides {
            let style = colour.stroke_width(3);
            let points = series.iter().map(|row| (row.n as f64, rate(row.n, ms(row))));
            chart
                .draw_series(LineSeries::new(points, style))?
                .label(side)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 16))
            .background_style(WHITE)
            .draw()?;
    }
    Ok(area.present()?)
}
