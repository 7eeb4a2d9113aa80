//! Values that are smaller than a word, through every kernel that moves values.

use anyhow::Result;
use gpusort_inputs::Distribution::{Reversed, Uniform, Zipf};

use super::check::{Parts, Trial};
use super::results::ALGORITHMS;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Shapes: small_values_whole, small_values_in_spans;
    }
}

/// One unit and several, of one byte and of two, in words of 4 bytes and of 8.
fn each_size(rig: &Rig, trial: Trial) -> Result<()> {
    let (gpu, trial) = (&rig.gpu, Trial { offset: 1, ..trial });
    trial.sort::<u32, u16>(gpu)?;
    trial.sort::<u32, [u8; 3]>(gpu)?;
    trial.sort::<u16, [u8; 7]>(gpu)?;
    trial.sort::<u64, [u16; 3]>(gpu)?;
    trial.sort::<u8, u8>(gpu)
}

fn small_values_whole(rig: &Rig) -> Result<()> {
    let most = rig.setup.max_len;
    for (len, distribution) in [(33, Uniform), (most / 8, Zipf), (most / 2, Reversed), (most, Zipf)]
    {
        each_size(rig, Trial::of(len, distribution))?;
    }
    ALGORITHMS.into_iter().try_for_each(|algorithm| {
        each_size(rig, Trial { algorithm, bits: Some(1..6), ..Trial::of(most / 3, Uniform) })
    })
}

fn small_values_in_spans(rig: &Rig) -> Result<()> {
    let most = rig.setup.max_len;
    for width in [3, 50, most / 3] {
        let len = width * (most / width).min(99);
        each_size(rig, Trial { parts: Parts::Rows(width), ..Trial::of(len, Uniform) })?;
    }
    let ends = (0..most.ilog2() - 1).map(|log| 3 << log).chain([most - 1]);
    each_size(rig, Trial { parts: Parts::Segments(ends.collect()), ..Trial::of(most, Zipf) })
}
