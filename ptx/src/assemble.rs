//! Assembles PTX modules into cubins ahead of time, so that the driver need not compile them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, io, thread};

use gpusort_kernels::kernel::module::{BASELINE, ModuleId};

use crate::Folder;

/// The oldest compute capability of each major version. A cubin also runs on the later minor versions.
const GENERATIONS: [u32; 5] = [75, 80, 90, 100, 120];

/// The CUDA toolkit's `ptxas`.
pub struct Assembler {
    /// The output of `ptxas --version`.
    version: String,
    /// The output of `ptxas --help`, which lists the architectures.
    help: String,
}

/// An assembled module.
pub struct Cubin {
    /// Its name, and the compute capability that it was assembled for.
    pub id: ModuleId,
    /// A file that holds it as a raw DEFLATE stream.
    pub path: PathBuf,
}

impl Assembler {
    /// Finds `ptxas` on the path.
    pub fn find() -> io::Result<Self> {
        let ask = |flag| run(Command::new("ptxas").arg(flag));
        Ok(Self { version: ask("--version")?, help: ask("--help")? })
    }

    fn supports(&self, capability: u32) -> bool {
        capability >= BASELINE && self.help.contains(&format!("'sm_{capability}'"))
    }

    /// A compute capability for each generation of cards that this assembler supports.
    pub fn generations(&self) -> Vec<u32> {
        GENERATIONS.into_iter().filter(|&capability| self.supports(capability)).collect()
    }

    /// The compute capabilities in a list such as `sm_86,sm_90`.
    pub fn parse(&self, list: &str) -> io::Result<Vec<u32>> {
        let parse = |name: &str| {
            let capability = name.strip_prefix("sm_").and_then(|number| number.parse().ok());
            capability.filter(|&capability| self.supports(capability)).ok_or_else(|| {
                io::Error::other(format!(
                    "`{name}` is not an architecture such as `sm_90` that both gpusort and ptxas support"
                ))
            })
        };
        let mut capabilities =
            list.split(',').map(str::trim).map(parse).collect::<io::Result<Vec<_>>>()?;
        capabilities.sort_unstable();
        capabilities.dedup();
        Ok(capabilities)
    }

    /// For each of `capabilities`, assembles the newest module of each name that it can run. The
    /// cubins go in `cache`, where a later call finds those whose PTX has not changed.
    pub fn assemble(
        &self,
        folder: &Folder,
        capabilities: &[u32],
        cache: &Path,
        threads: usize,
    ) -> io::Result<Vec<Cubin>> {
        fs::create_dir_all(cache)?;
        let (modules, mut jobs) = (folder.list()?, Vec::new());
        for versions in modules.chunk_by(|a, b| a.name == b.name) {
            jobs.extend(capabilities.iter().filter_map(|&capability| {
                Some((versions.iter().rfind(|id| id.capability <= capability)?, capability))
            }));
        }
        let jobs = Mutex::new(jobs);
        let work = || -> io::Result<Vec<Cubin>> {
            let next = || jobs.lock().ok()?.pop();
            let cubin = |(id, capability)| self.cubin(folder, id, capability, cache);
            std::iter::from_fn(next).map(cubin).collect()
        };
        let mut cubins = Vec::new();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads.max(1)).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker.join().expect("a worker does not panic").map(|some| cubins.extend(some))
            })
        })?;
        cubins.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(cubins)
    }

    fn cubin(
        &self,
        folder: &Folder,
        source: &ModuleId,
        capability: u32,
        cache: &Path,
    ) -> io::Result<Cubin> {
        let (text, id) = (folder.read(source)?, ModuleId { capability, ..source.clone() });
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((&self.version, &text));
        let path = cache.join(format!("{hash:016x}-{}", id.file_name()));
        if !path.exists() {
            // Builds may share the cache, so a file gets its final name only once it is complete.
            let [ptx, cubin] = ["ptx", "cubin"].map(|extension| {
                path.with_extension(format!("{}.{extension}", std::process::id()))
            });
            fs::write(&ptx, text)?;
            let architecture = format!("-arch=sm_{capability}");
            run(Command::new("ptxas").arg(architecture).arg(&ptx).arg("-o").arg(&cubin))?;
            fs::write(&cubin, miniz_oxide::deflate::compress_to_vec(&fs::read(&cubin)?, 6))?;
            fs::rename(cubin, &path)?;
            fs::remove_file(ptx)?;
        }
        Ok(Cubin { id, path })
    }
}

/// Runs `ptxas` to its end, and returns its standard output.
fn run(ptxas: &mut Command) -> io::Result<String> {
    let output = ptxas.output().map_err(|error| {
        io::Error::new(error.kind(), format!("could not run `ptxas` from the path: {error}"))
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("{ptxas:?} failed:\n{log}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_only_architectures_that_the_assembler_lists() {
        let help = "'compute_100','sm_70','sm_75','sm_80',\n'sm_86','sm_90','sm_90a'.".into();
        let assembler = Assembler { version: String::new(), help };
        assert_eq!(assembler.generations(), [75, 80, 90]);
        assert_eq!(assembler.parse("sm_90, sm_86,sm_90").unwrap(), [86, 90]);
        for name in ["sm_70", "sm_100", "sm_90a", "90"] {
            assert!(assembler.parse(name).unwrap_err().to_string().contains(name));
        }
    }

    #[test]
    #[ignore = "needs ptxas"]
    fn assembles_the_newest_module_that_each_architecture_runs() {
        let root = std::env::temp_dir().join(format!("gpusort-cubins-{}", std::process::id()));
        let (folder, cache) = (Folder(root.join("ptx")), root.join("cache"));
        let assemble = |modules: &[(u32, &str)]| {
            let module = |&(capability, entry): &(u32, &str)| {
                let text = format!(
                    ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry {entry}() {{ ret; }}"
                );
                (ModuleId { name: "idle".into(), capability }, text)
            };
            folder.replace(&modules.iter().map(module).collect()).unwrap();
            Assembler::find().unwrap().assemble(&folder, &[80, 90], &cache, 2)
        };
        let has = |cubin: &Cubin, text: &str| {
            let image = miniz_oxide::inflate::decompress_to_vec(&fs::read(&cubin.path).unwrap());
            String::from_utf8_lossy(&image.unwrap()).contains(text)
        };

        let first = assemble(&[(75, "turing"), (90, "hopper")]).unwrap();
        assert_eq!(Vec::from_iter(first.iter().map(|cubin| cubin.id.capability)), [80, 90]);
        assert!(has(&first[0], "\x7fELF") && has(&first[0], "turing") && has(&first[1], "hopper"));
        let second = assemble(&[(75, "turing"), (90, "edited")]).unwrap();
        assert!(second[0].path == first[0].path && has(&second[1], "edited"));
        assert!(
            assemble(&[(75, "not a name")])
                .is_err_and(|error| error.to_string().contains("syntax"))
        );
        fs::remove_dir_all(root).unwrap();
    }
}
