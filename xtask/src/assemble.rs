//! Assembles PTX in the way that the driver does when it loads a module.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gpusort_kernels::kernel::module::Loading;
use rayon::prelude::*;

use crate::ptx::{self, Filter};
use crate::tools::{in_root, run, write_source};

/// A compute capability, and the most shared memory that a block may have on it.
#[derive(Clone, Copy)]
struct Architecture {
    capability: u32,
    shared_kib: u32,
}

const ARCHITECTURES: [Architecture; 7] = [
    Architecture { capability: 75, shared_kib: 64 },
    Architecture { capability: 80, shared_kib: 163 },
    Architecture { capability: 86, shared_kib: 99 },
    Architecture { capability: 89, shared_kib: 99 },
    Architecture { capability: 90, shared_kib: 227 },
    Architecture { capability: 100, shared_kib: 227 },
    Architecture { capability: 120, shared_kib: 99 },
];

/// More bytes of spill stores than this, in a kernel's code, count as heavy.
const MAX_SPILL_BYTES: u32 = 384;

impl Architecture {
    fn name(self) -> String {
        format!("sm_{}", self.capability)
    }

    fn parse(names: &[String]) -> Result<Vec<Self>> {
        if names == ["all"] {
            return Ok(ARCHITECTURES.into());
        }
        let find = |name: &String| {
            let known = ARCHITECTURES.into_iter().find(|known| known.name() == *name);
            known.with_context(|| {
                format!("{name} is not one of {:?}", ARCHITECTURES.map(Self::name))
            })
        };
        names.iter().map(find).collect()
    }

    /// Runs `ptxas`. Returns its report.
    fn assemble(self, source: &Path, loading: Loading) -> Result<String> {
        let cubin = source.with_extension(format!("{}.cubin", self.name()));
        let mut ptxas = Command::new("ptxas");
        ptxas.args((loading == Loading::Linker).then_some("--compile-only"));
        run(ptxas.args(["-v", "-arch", &self.name(), "-o"]).arg(&cubin).arg(source))
    }
}

/// The greatest number that precedes `unit` in a report of `ptxas`.
fn figure(report: &str, unit: &str) -> Result<u32> {
    let before = report.match_indices(unit).filter_map(|(at, _)| report[..at].rsplit(' ').next());
    let greatest = before.filter_map(|number| number.parse().ok()).max();
    greatest.with_context(|| format!("ptxas reported no{unit}:\n{report}"))
}

/// Assembles each kernel for each architecture whose shared memory it fits.
pub fn kernels(architectures: &[String], filter: &Filter) -> Result<()> {
    let (architectures, mut jobs) = (Architecture::parse(architectures)?, Vec::new());
    for (id, text) in ptx::current(filter)? {
        let shared_bytes = (ptx::kernel_of(&id.name).shared_bytes)();
        let source = write_source(&id.name, &text)?;
        let able = architectures.iter().filter(|arch| {
            id.capability <= arch.capability && shared_bytes <= arch.shared_kib << 10
        });
        jobs.extend(able.map(|&arch| (id.name.clone(), source.clone(), arch)));
    }
    let assemble = |(name, source, arch): &(String, PathBuf, Architecture)| {
        let report = arch.assemble(source, Loading::for_capability(arch.capability))?;
        let (registers, spills) =
            (figure(&report, " registers")?, figure(&report, " bytes spill stores")?);
        let line =
            format!("{name:50} {:6} {registers:3} registers {spills:4} bytes spilled", arch.name());
        println!("{line}");
        Ok((spills > MAX_SPILL_BYTES).then_some(line))
    };
    let heavy: Vec<_> = jobs.par_iter().map(assemble).collect::<Result<_>>()?;
    let heavy = Vec::from_iter(heavy.into_iter().flatten());
    ensure!(heavy.is_empty(), "these spill over {MAX_SPILL_BYTES} bytes:\n{}", heavy.join("\n"));
    Ok(())
}

/// Checks that a user's module assembles, although it has a heavy function that is not inlined.
pub fn functions() -> Result<()> {
    let (manifest, work) =
        (in_root("conformance/functions/Cargo.toml"), in_root("target/functions"));
    let toolchain = gpusort_build::Toolchain::install()?;
    let module = gpusort_build::compile_functions(&toolchain, &manifest, "", &work)?;
    ensure!(module.ptx.contains("call"), "the tests have no function that is not inlined");
    let source = write_source("functions", &module.ptx)?;
    ARCHITECTURES.par_iter().try_for_each(|arch| {
        let report = arch.assemble(&source, Loading::WholeProgram)?;
        println!("functions {:6} up to {} registers", arch.name(), figure(&report, " registers")?);
        Ok(())
    })
}
