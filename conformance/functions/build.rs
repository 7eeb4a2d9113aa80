//! Compiles the functions, or leaves them an empty module so that stable Rust alone will do.

fn main() -> std::io::Result<()> {
    #[cfg(feature = "ptx")]
    gpusort_build::functions();
    if !cfg!(feature = "ptx") {
        let path = std::env::var("OUT_DIR").map_err(std::io::Error::other)? + "/empty.ptx";
        std::fs::write(&path, "")?;
        println!("cargo::rustc-env=GPUSORT_PTX={path}");
    }
    Ok(())
}
