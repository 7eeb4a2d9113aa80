//! Checks the machine code of the waits between blocks.
//!
//! `ld.acquire.gpu` assembles to a strong load followed by `CCTL.IVALL`, which invalidates the L1
//! cache. The assemblers of CUDA 11.7 and 11.8 delete both if nothing uses the loaded value.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::ptx::{self, Filter};
use crate::tools::{run, write_source};

/// The architectures that a driver for CUDA 11 compiles for. sm_86 and sm_89 get code like sm_80's.
const ARCHITECTURES: [&str; 3] = ["sm_75", "sm_80", "sm_90"];

/// Counts the strong loads that an invalidation follows before the next access to global memory.
fn acquiring_loads(sass: &str) -> usize {
    let is_relevant = |line: &&str| ["LDG", "STG", "CCTL.IVALL"].iter().any(|op| line.contains(op));
    let lines = Vec::from_iter(sass.lines().filter(is_relevant));
    let is_strong_load = |line: &str| line.contains("LDG") && line.contains(".STRONG.");
    lines
        .windows(2)
        .filter(|pair| is_strong_load(pair[0]) && pair[1].contains("CCTL.IVALL"))
        .count()
}

pub fn check(ptxas: &Path, filter: &Filter) -> Result<()> {
    let mut jobs = Vec::new();
    for (id, text) in ptx::current(filter)? {
        let loads = text.matches("ld.acquire").count();
        if loads > 0 {
            let source = write_source(&id.name, &text)?;
            jobs.extend(ARCHITECTURES.map(|arch| (id.name.clone(), source.clone(), loads, arch)));
        }
    }
    let faults = jobs.par_iter().map(|(name, source, loads, arch)| {
        let cubin = source.with_extension(format!("{arch}.acquire.cubin"));
        run(Command::new(ptxas).args(["-arch", arch, "-o"]).arg(&cubin).arg(source))?;
        let kept = acquiring_loads(&run(Command::new("nvdisasm").arg("--print-code").arg(cubin))?);
        Ok((kept < *loads).then(|| format!("{name} keeps {kept} of {loads} on {arch}")))
    });
    let faults = Vec::from_iter(faults.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    ensure!(faults.is_empty(), "the assembler deleted acquiring loads:\n{}", faults.join("\n"));
    println!("{} modules keep all their acquiring loads", jobs.len() / ARCHITECTURES.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_only_loads_that_are_followed_by_an_invalidation() {
        let kept = "LDG.E.STRONG.GPU R0, [R2] ;\nYIELD ;\nCCTL.IVALL ;\n";
        let relaxed = "LDG.E.STRONG.GPU R0, [R2] ;\nLDG.E R1, [R4] ;\nCCTL.IVALL ;\n";
        assert_eq!(super::acquiring_loads(&[kept, relaxed, kept].concat()), 2);
    }
}
