//! Edits rustc's PTX, to add what Rust cannot express.

use crate::{Entry, Error};

/// The compiled functions of a user's crate.
#[derive(Clone, Debug)]
pub struct Functions {
    /// One module with all their kernels.
    pub ptx: String,
    /// The name and the text of each symbol that describes a type's layout on the GPU.
    pub layouts: Vec<(String, String)>,
}

/// The symbol at which a block's shared memory starts.
const SHARED: &str = ".extern .shared .align 16 .b8 dynamic_shared[];";

/// The endings of the comparator kernels that need several loads in flight. Unless the assembler is
/// told how many registers it may use, it saves registers by waiting for each load in turn.
const CAPPED: [&str; 2] = ["_place", "_search"];

/// The start of each symbol in which a user's crate exports the layout of a type.
const LAYOUT_PREFIX: &str = "GPUSORT_LAYOUT_";

/// Drops comments and indentation, declares shared memory, and lets `edit` replace each other line.
fn rewrite(ptx: &str, mut edit: impl FnMut(&str) -> Option<String>) -> String {
    let lines = ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    let rewritten = lines.filter(|line| !line.is_empty()).map(|line| match edit(line) {
        Some(edited) => edited + "\n",
        None if line.starts_with(".address_size") => format!("{line}\n{SHARED}\n"),
        None => format!("{line}\n"),
    });
    rewritten.collect()
}

/// Finishes the module of one kernel, with its register cap and a request to leave the remaining
/// loops rolled.
pub(crate) fn finish(ptx: &str, entry: &Entry) -> Result<String, Error> {
    let (mut kernels, mut in_signature) = (0, false);
    let finished = rewrite(ptx, |line| {
        if line.contains(".entry ") {
            (kernels, in_signature) = (kernels + 1, true);
        }
        (line == "{" && std::mem::take(&mut in_signature))
            .then(|| format!(".maxnreg {}\n.pragma \"nounroll\";\n{{", entry.registers))
    });
    if kernels == 1 && !finished.contains(".func") {
        Ok(finished)
    } else {
        Err(Error::NotOneKernel { module: entry.module.clone() })
    }
}

/// Finishes a module of users' functions. Each kernel's parameters start with the address of a word.
/// A panic sets that word to one and ends its thread, where a `trap` would ruin the whole context.
///
/// The address is kept in shared memory, so that functions which were not inlined can find it.
pub(crate) fn finish_functions(ptx: &str) -> Result<Functions, Error> {
    const ON_PANIC: &str = "{\n.reg .u64 word;\nld.relaxed.cta.shared.u64 word, [panic_word];\n\
        st.relaxed.sys.global.u32 [word], 1;\n}\nexit;";
    let (mut kernel, mut missing, mut layouts) = (None, None, Vec::new());
    let finished = rewrite(ptx, |line| {
        let name = || line.trim_end_matches('(').rsplit(' ').next().map(str::to_owned);
        match line {
            _ if line.starts_with(".extern .func") => missing = name(),
            _ if line.contains(".entry ") => kernel = name(),
            _ if line.starts_with(".address_size") => {
                return Some(format!("{line}\n{SHARED}\n.shared .align 8 .u64 panic_word;"));
            }
            _ if line.contains(LAYOUT_PREFIX) => {
                layouts
                    .push(string_symbol(line).ok_or_else(|| Error::Layout { line: line.into() }));
                return Some(String::new());
            }
            _ if line.starts_with("trap;") => return Some(ON_PANIC.into()),
            "{" => {
                return kernel.take().map(|kernel| {
                    // A function that was not inlined may need more registers than the cap allows.
                    let is_capped = CAPPED.iter().any(|ending| kernel.ends_with(ending))
                        && !makes_calls(ptx, &kernel);
                    let cap = if is_capped { ".maxnreg 80\n" } else { "" };
                    format!(
                        "{cap}{{\n{{\n.reg .u64 word;\nld.param.u64 word, [{kernel}_param_0];\n\
                         st.relaxed.cta.shared.u64 [panic_word], word;\n}}"
                    )
                });
            }
            _ => {}
        }
        None
    });
    match missing {
        Some(symbol) => Err(Error::Unavailable { symbol }),
        None => {
            Ok(Functions { ptx: finished, layouts: layouts.into_iter().collect::<Result<_, _>>()? })
        }
    }
}

/// Whether the body of `kernel` has a call. rustc indents all of a body but its own braces.
fn makes_calls(ptx: &str, kernel: &str) -> bool {
    let signature = format!(".entry {kernel}(");
    let from_start = ptx.lines().skip_while(|line| !line.contains(&signature));
    from_start.take_while(|&line| line != "}").any(|line| line.trim_start().starts_with("call"))
}

/// Reads a definition such as `.global .b8 name[2] = {104, 105};` as a name and ASCII text.
fn string_symbol(line: &str) -> Option<(String, String)> {
    let (declaration, bytes) = line.strip_suffix("};")?.split_once(" = {")?;
    let name = declaration.rsplit(' ').next()?.split('[').next()?;
    let text = bytes.split(", ").map(|byte| byte.parse::<u8>().ok().map(char::from));
    Some((name.into(), text.collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(ptx: &str) -> Result<String, Error> {
        let (module, function, params) = Default::default();
        finish(ptx, &Entry { module, function, params, params_bytes: 4, registers: 40 })
    }

    #[test]
    fn caps_registers_once() {
        let ptx = "// rustc\n.visible .entry k(\n\t.param .u32 p\n) // k\n{\n\t{\n\t}\n\n}\n";
        let expected = ".visible .entry k(\n.param .u32 p\n)\n.maxnreg 40\n.pragma \"nounroll\";\n{\n{\n}\n}\n";
        assert_eq!(finished(ptx).unwrap(), expected);
    }

    #[test]
    fn refuses_a_module_without_a_kernel() {
        assert!(matches!(finished(".version 7.0\n"), Err(Error::NotOneKernel { .. })));
    }

    #[test]
    fn users_kernels_never_trap() {
        let ptx = finish_functions(".visible .entry k(\n)\n{\n\ttrap; exit;\n}\n").unwrap().ptx;
        assert!(!ptx.contains("trap") && ptx.contains("[k_param_0]") && ptx.contains("exit;"));
    }

    #[test]
    fn caps_only_kernels_that_make_no_call() {
        let ptx = ".entry a_place(\n)\n{\n\tret;\n}\n.entry b_place(\n)\n{\n\tcall.uni f;\n}\n";
        let ptx = finish_functions(ptx).unwrap().ptx;
        let (a, b) = ptx.split_once("b_place").unwrap();
        assert!(a.contains(".maxnreg") && !b.contains(".maxnreg"));
    }

    #[test]
    fn moves_layouts_out_of_the_module() {
        let ptx = ".visible .global .align 1 .b8 GPUSORT_LAYOUT_A_input[2] = {48, 99};\n";
        let functions = finish_functions(ptx).unwrap();
        assert_eq!(functions.layouts, [("GPUSORT_LAYOUT_A_input".into(), "0c".into())]);
        assert_eq!(functions.ptx.trim(), "");
    }

    #[test]
    fn names_a_missing_function() {
        let error = finish_functions(".extern .func  (.param .b32 func_retval0) fmodf\n(\n");
        assert!(matches!(error, Err(Error::Unavailable { symbol }) if symbol == "fmodf"));
    }
}
