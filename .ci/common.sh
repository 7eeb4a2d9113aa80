# Sourced by each part: enters the repository, and defines how to install tools.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
cache=$HOME/.cache/gpusort

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; "$@"; }

# Installs packages from conda-forge into a prefix, unless an earlier run finished doing so.
conda_install() {
    if [ "$(cat "$1/.installed" 2> /dev/null)" != "${*:2}" ]; then
        local verb=create
        [ ! -d "$1/conda-meta" ] || verb=install
        step micromamba $verb --yes --channel conda-forge --prefix "$1" "${@:2}"
        echo "${*:2}" > "$1/.installed"
    fi
}

# Adds a component to a toolchain that rustup installed without it.
use_component() { cargo "$1" --version > /dev/null 2>&1 || step rustup component add "$2"; }

# Puts the CUDA toolkit on the path, and where `cust` looks for it.
use_cuda() {
    local cuda=$cache/cuda-13.0
    conda_install "$cuda" cuda-version=13.0 cuda-nvcc cuda-cudart-dev cuda-driver-dev cuda-nvdisasm
    export CUDA_LIBRARY_PATH=$cuda PATH=$PATH:$cuda/bin
}

# Sets `python_bin` to a folder with Python, pip, ruff and mypy.
use_python() {
    conda_install "$cache/python" pip ruff=0.16 mypy=2.3
    python_bin=$cache/python/bin
}

# Sets `frameworks` to a prefix with Python, NumPy and the CPU build of PyTorch.
use_frameworks() {
    frameworks=$cache/python-frameworks
    conda_install "$frameworks" python=3.12 pip pytorch-cpu=2.13 numpy=2.5
}

# Enters a crate under integrations/, whose builds then run clippy on it too. All such crates share one
# target folder.
use_integration() {
    use_component fmt rustfmt
    use_component clippy clippy
    export CARGO_TARGET_DIR=$PWD/target/integrations RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/clippy-rustc
    cd "integrations/$1"
}
