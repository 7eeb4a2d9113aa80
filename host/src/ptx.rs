//! Finds the PTX or the cubin of a kernel, by name and compute capability.

use std::path::{Path, PathBuf};

use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::{BASELINE, ModuleId, stamp};

use crate::{Error, Result};

/// A module's name, the oldest compute capability that runs it, and its contents as a raw DEFLATE stream.
type Module<'a> = (&'a str, u32, &'a [u8]);

static EMBEDDED: &[Module] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// The modules that the `assemble` feature has made from those.
static CUBINS: &[Module] = include!(concat!(env!("OUT_DIR"), "/cubins.rs"));

/// A developer's build reads trial modules from this folder, or from the one that the same variable
/// names at run time. Any other build ignores the variable.
const TRIAL_FOLDER: Option<&str> = option_env!("GPUSORT_MODULES");

/// The text of the newest module of `kernel` that a card of this compute capability can run.
pub(crate) fn text(kernel: &Info, capability: u32) -> Result<Vec<u8>> {
    let module = kernel.module();
    let text = match TRIAL_FOLDER {
        Some(default) => {
            let folder = std::env::var_os("GPUSORT_MODULES").unwrap_or(default.into());
            trial(&PathBuf::from(folder), kernel, capability)
        }
        None if EMBEDDED.is_empty() => {
            Err("the shipped PTX is stale: build with `--release`, or run `cargo xtask ptx`".into())
        }
        None => newest(EMBEDDED, &module, capability)
            .map_or(Err("it is not in this build".into()), inflate),
    };
    text.map_err(|log| Error::ModuleLoad { module, log })
}

/// The cubin of `kernel` for a card of this compute capability, if this build has one.
pub(crate) fn cubin(kernel: &Info, capability: u32) -> Option<Vec<u8>> {
    inflate(compatible(CUBINS, &kernel.module(), capability)?).ok()
}

/// Like [`newest`], for cubins. They do not run on a card of another major version.
fn compatible<'a>(cubins: &[Module<'a>], name: &str, capability: u32) -> Option<&'a [u8]> {
    newest(cubins.iter().filter(|cubin| cubin.1 / 10 == capability / 10), name, capability)
}

fn newest<'a: 'm, 'm>(
    modules: impl IntoIterator<Item = &'m Module<'a>>,
    name: &str,
    capability: u32,
) -> Option<&'a [u8]> {
    let runnable = modules.into_iter().filter(|module| module.0 == name && module.1 <= capability);
    runnable.max_by_key(|module| module.1).map(|module| module.2)
}

fn inflate(compressed: &[u8]) -> Result<Vec<u8>, String> {
    miniz_oxide::inflate::decompress_to_vec(compressed).map_err(|error| error.to_string())
}

/// Reads a trial module. One from other source is reported, and refused if its interface differs.
fn trial(folder: &Path, kernel: &Info, capability: u32) -> Result<Vec<u8>, String> {
    let name = kernel.module();
    let advice = format!("run `cargo xtask ptx {name}`");
    let read = |capability| {
        std::fs::read(folder.join(ModuleId { name: name.clone(), capability }.file_name())).ok()
    };
    let file = (BASELINE..=capability).rev().find_map(read);
    let text =
        inflate(&file.ok_or_else(|| format!("it is not in {}: {advice}", folder.display()))?)?;
    if !text.starts_with(stamp::interface(kernel).as_bytes()) {
        return Err(format!("its parameters or shared memory have changed: {advice}"));
    }
    if !text.starts_with(stamp::line(kernel).as_bytes()) {
        eprintln!("gpusort: {name} was compiled from other source than this program");
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_newest_module_that_the_card_can_run() {
        let modules: [Module; 3] =
            [("a", 90, b"hopper"), ("a", 75, b"turing"), ("b", 80, b"other")];
        let found = [70, 75, 89, 90, 120].map(|capability| newest(&modules, "a", capability));
        let [turing, hopper] = [b"turing", b"hopper"].map(|text| Some(&text[..]));
        assert_eq!(found, [None, turing, turing, hopper, hopper]);
    }

    #[test]
    fn takes_a_cubin_only_of_the_same_major_version() {
        let cubins: [Module; 3] = [("a", 80, b"80"), ("a", 89, b"89"), ("a", 103, b"103")];
        let found = [75, 86, 89, 90, 100, 120].map(|card| compatible(&cubins, "a", card));
        assert_eq!(found, [None, Some(&b"80"[..]), Some(b"89"), None, None, None]);
    }

    #[test]
    fn refuses_a_trial_module_that_is_missing_or_has_another_interface() {
        let kernel = gpusort_kernels::tuning::single::kernels()[0];
        let folder = std::env::temp_dir().join(format!("gpusort-trial-{}", std::process::id()));
        let file =
            folder.join(ModuleId { name: kernel.module(), capability: BASELINE }.file_name());
        let load = |text: &str| {
            std::fs::write(&file, miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 1))
                .unwrap();
            trial(&folder, kernel, 90)
        };
        assert!(trial(&folder, kernel, 90).unwrap_err().contains("is not in"));
        std::fs::create_dir_all(&folder).unwrap();
        assert_eq!(load(&stamp::line(kernel)).unwrap(), stamp::line(kernel).as_bytes());
        assert!(load("// 1 bytes of parameters").unwrap_err().contains("have changed"));
        std::fs::remove_dir_all(folder).unwrap();
    }
}
