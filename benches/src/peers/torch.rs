//! Calls PyTorch, through `peers/torch_peer.py`.

use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;

use crate::bench::Bench;
use crate::cell::{Cell, Form, Spans};
use crate::timing::repeats_for;

/// A Python process, started when it is first needed, with `f32` keys on the GPU.
#[derive(Default)]
pub struct Torch {
    process: Option<(Child, BufReader<ChildStdout>)>,
    /// The keys that the process holds. Smaller cells often start the same, and need not be sent again.
    keys: Vec<u8>,
}

impl Torch {
    /// Its median time for the cell that `bench` has loaded, in milliseconds. Fails unless our last
    /// top-k has the same keys, and indices that lead to them. Torch leaves the order of ties open.
    pub fn time(&mut self, bench: &Bench, cell: &Cell) -> Result<f64> {
        let ([bytes, result_bytes], repeats) = (cell.bytes(), repeats_for(cell.n));
        let keys = &bench.host.as_slice()?[..bytes];
        self.load(keys)?;
        let (k, width) = match (cell.form, cell.spans, cell.key) {
            (Form::Pairs, Spans::Rows(width), "f32") => {
                return Ok(self.ask(&format!("sort {} {width} {repeats}", cell.n), &[], 0)?.0);
            }
            (Form::TopK { k, width }, ..) => (k, width),
            _ => bail!("Torch is no peer for {cell}"),
        };
        let (ms, theirs) =
            self.ask(&format!("topk {} {width} {repeats} {k}", cell.n), &[], result_bytes)?;
        let (best, indices) = (
            bench.ours.0[0].slice(..result_bytes)?.to_vec()?,
            bench.ours.0[1].slice(..result_bytes)?.to_vec()?,
        );
        let indices = indices.chunks(4).map(bytemuck::pod_read_unaligned::<u32>).enumerate();
        let indexed =
            indices.flat_map(|(i, index)| &keys[4 * (i / k * width + index as usize)..][..4]);
        ensure!(best == theirs && indexed.eq(&best), "wrong result for {cell}");
        Ok(ms)
    }

    /// The median time of `unique`, `cumsum` or `sort_columns` on `keys` in rows of `width`. Fails unless
    /// its results have the CRC-32s that ours do.
    pub fn time_after<K: Pod>(
        &mut self,
        verb: &str,
        keys: &[K],
        width: usize,
        ours: &[u32],
    ) -> Result<f64> {
        let line = format!("{verb} {} {width} {}", keys.len(), repeats_for(keys.len()));
        let (ms, theirs) = self.ask(&line, bytemuck::cast_slice(keys), size_of_val(ours))?;
        ensure!(theirs == bytemuck::cast_slice::<u32, u8>(ours), "wrong result for {verb}");
        Ok(ms)
    }

    /// Its median time for the median of each row of `width` keys. Fails unless it finds `medians`.
    pub fn time_median(&mut self, keys: &[u8], width: usize, medians: &[u8]) -> Result<f64> {
        self.load(keys)?;
        let (ms, theirs) =
            self.ask(&format!("median {} {width} 9", keys.len() / 4), &[], medians.len())?;
        ensure!(theirs == medians, "PyTorch found other medians");
        Ok(ms)
    }

    fn load(&mut self, keys: &[u8]) -> Result<()> {
        if !self.keys.starts_with(keys) {
            self.ask(&format!("load {}", keys.len() / 4), keys, 0)?;
            self.keys = keys.into();
        }
        Ok(())
    }

    /// Sends a line and some data, and reads a time and `reply_bytes` more.
    fn ask(&mut self, line: &str, data: &[u8], reply_bytes: usize) -> Result<(f64, Vec<u8>)> {
        let mut exchange = || {
            let (child, replies) = match &mut self.process {
                Some(process) => process,
                none => none.insert(start()?),
            };
            let requests = child.stdin.as_mut().expect("it is piped");
            writeln!(requests, "{line}").and_then(|()| requests.write_all(data))?;
            let (mut ms, mut reply) = ([0; 8], vec![0; reply_bytes]);
            replies.read_exact(&mut ms).and_then(|()| replies.read_exact(&mut reply))?;
            std::io::Result::Ok((f64::from_ne_bytes(ms), reply))
        };
        exchange().context("running PyTorch in `python3`")
    }
}

fn start() -> std::io::Result<(Child, BufReader<ChildStdout>)> {
    let mut python = Command::new("python3");
    python
        .args(["-c", include_str!("../../peers/torch_peer.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = python.spawn()?;
    let replies = BufReader::new(child.stdout.take().expect("it is piped"));
    Ok((child, replies))
}
