#!/bin/sh
# Makes .venv ready to use: setup.sh [EXTRA], where EXTRA is `test`, `lint` or `bundle`.
# On Debian and Ubuntu it first installs what Qt and venv need. With nothing to do, it says nothing.
set -eu
cd "$(dirname "$0")/.."

extra=${1:-}
venv=.venv

say() { printf '%s\n' "$*" >&2; }

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            printf '%s\n' "$candidate"
            return
        fi
    done
    say "Stormscope needs Python 3.11 or newer. Install it, or set PYTHON to where it is."
    exit 2
}

missing_packages() {
    libraries=$(PATH="$PATH:/sbin:/usr/sbin" ldconfig -p)
    grep '^lib' packaging/debian-packages.txt | while read -r package library; do
        case $libraries in *"$library "*) ;; *) printf '%s ' "$package" ;; esac
    done
    # Without a font, Qt draws boxes in place of letters and says nothing.
    [ -n "$(find /usr/share/fonts -name '*.[ot]t[fc]' 2>/dev/null | head -n 1)" ] || printf 'fonts-dejavu-core '
    "$python" -c 'import ensurepip' 2>/dev/null || "$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])'
}

# The lists of packages are split into words on purpose.
# shellcheck disable=SC2086
install_packages() {
    say "Installing missing system packages with apt-get: $1"
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    # One broken package source fails the update, and the install may work all the same.
    $as_root apt-get update -qq || true
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $1 ||
        say "That failed. Going on without them; to install them yourself: sudo apt-get install $1"
}

python=$(find_python)
if [ -f /etc/debian_version ]; then
    packages=$(missing_packages)
    [ -z "$packages" ] || install_packages "$packages"
fi

# An environment breaks when its Python is removed, or when the checkout is moved.
if ! "$venv/bin/pip" --version >/dev/null 2>&1 || [ "$(cat "$venv/made-in" 2>/dev/null)" != "$(pwd -P)" ]; then
    say "Making a virtual environment in $venv"
    "$python" -m venv --clear "$venv"
    pwd -P >"$venv/made-in"
fi

installed="$venv/installed-${extra:-base}.toml"
if ! cmp -s pyproject.toml "$installed"; then
    say "Installing Stormscope and its dependencies into $venv"
    extras=$extra
    "$python" -c 'import runpy, sys; sys.exit(not runpy.run_path("viewer/compiled/building.py")["system_compiler"]())' ||
        extras="compiler${extra:+,$extra}"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --editable ".${extras:+[$extras]}"
    cp pyproject.toml "$installed"
fi
