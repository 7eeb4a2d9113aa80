//! Turns the comparison's CSV into a Markdown table or a chart.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use gpusort_benches::cell::Cell;
use gpusort_benches::{Row, targets};
use plotters::prelude::*;

/// Turns the comparison's CSV into a Markdown table or a chart.
#[derive(Parser)]
enum Report {
    /// Print each row with its memory floor and its target.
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
    println!(
        "| Workload | Keys | Distribution | Floor, ms | gpusort, ms | Peer, ms | Ratio | Target |"
    );
    println!("|---|--:|---|--:|--:|--:|--:|--:|");
    let targets = targets();
    for row in &rows {
        let Row { workload, n, distribution, ms, peer_ms, ratio, .. } = row;
        let floor =
            Cell::parse(workload, *n, distribution)?.least_traffic() as f64 / copy_rate / 1e6;
        let keys = if n.is_power_of_two() { format!("2^{}", n.ilog2()) } else { n.to_string() };
        let target = targets.iter().filter(|target| target.is_for(row)).map(|target| target.ratio);
        let target = target.reduce(f64::max).map_or(String::new(), |target| {
            format!("{target:.1}{}", if *ratio < target { ", missed" } else { "" })
        });
        println!(
            "| `{workload}` | {keys} | {distribution} | {floor:.3} | {ms:.3} | {peer_ms:.3} | {ratio:.2} | {target} |"
        );
    }
    Ok(())
}

fn chart(rows: &[Row], svg: &Path, title: &str) -> Result<()> {
    let point = |n: usize, ms: f64| ((n as f64).log2(), n as f64 / ms / 1e6);
    let ours = || rows.iter().map(|row| point(row.n, row.ms));
    let (first, last) =
        ours().fold((f64::MAX, 0f64), |(first, last), (x, _)| (first.min(x), last.max(x)));
    let top = ours().map(|(_, y)| y).fold(0.0, f64::max) * 1.05;

    let area = SVGBackend::new(svg, (820, 440)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(52)
        .build_cartesian_2d(first..last, 0.0..top)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_desc("keys")
        .x_label_formatter(&|log| format!("2^{log:.0}"))
        .y_desc("billions of keys per second")
        .y_label_formatter(&|rate| format!("{rate:.0}"))
        .draw()?;

    let colours = [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
    for (series, colour) in
        rows.chunk_by(|a, b| a.workload == b.workload).zip(colours.iter().cycle())
    {
        type Time = fn(&Row) -> f64;
        let sides: [(_, _, Time); 2] = [
            ("gpusort", colour.stroke_width(3), |row| row.ms),
            ("CUB", colour.mix(0.6).stroke_width(1), |row| row.peer_ms),
        ];
        for (side, style, ms) in sides {
            chart
                .draw_series(LineSeries::new(
                    series.iter().map(|row| point(row.n, ms(row))),
                    style,
                ))?
                .label(format!("{side}, {}", series[0].workload))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
    }
    let position = SeriesLabelPosition::UpperLeft;
    chart
        .configure_series_labels()
        .position(position)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}
