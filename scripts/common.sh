# Shared by the scripts beside it. Source it from the top of the checkout.

build_packages=(ninja-build ccache llvm-22-dev libzstd-dev zlib1g-dev libfmt-dev libsleef-dev
    libcli11-dev libedit-dev libblosc-dev libminizip-dev libdlpack-dev libpng-dev libtinyobjloader-dev pkg-config catch2)
configure_options=()
test_packages=(libtbb-dev libopenmpi-dev openmpi-bin)

# Installs those of the named Debian packages that are missing, and says so.
install_packages() {
    command -v dpkg-query >/dev/null || return 0  # Elsewhere, see docs/building.md.
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing missing packages: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# require_version NAME MINIMUM VERSION PACKAGES stops if VERSION, which may be empty, is older than MINIMUM.
require_version() {
    printf '%s\n' "$2" "$3" | sort --version-sort --check=quiet && return 0
    cat >&2 <<EOF
error: Weft requires $1 $2 or later, but found ${3:-none}.
If your distribution has no such version, install it from conda-forge:
    micromamba create --name weft --channel conda-forge $4 && micromamba activate weft
docs/building.md has the details.
EOF
    exit 1
}

require_toolchain() {
    require_version GCC 16 "$("${CXX:-c++}" -dumpversion 2>/dev/null)" "gxx=16 cmake=4.4"
    require_version CMake 4.4 "$(cmake --version 2>/dev/null | grep -oEm 1 '[0-9.]+')" "cmake=4.4"
}

# Builds the named targets, or everything, in build/.
build() {
    require_toolchain
    install_packages "${build_packages[@]}"
    cmake --preset release --log-level=WARNING "${configure_options[@]}" ${WEFT_CMAKE_OPTIONS:-}
    cmake --build build --parallel "$(nproc)" ${1:+--target "$@"}
}

# Installs the named Python packages in .venv/.
install_python_packages() {
    install_packages python3-venv
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# Makes `build` include the Python package, for the interpreter in .venv/.
enable_python_package() {
    install_packages python3-dev
    install_python_packages "nanobind>=3,<4" numpy ml_dtypes
    configure_options=(-DWEFT_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$PWD/.venv/bin/python")
}
