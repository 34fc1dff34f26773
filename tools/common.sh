# What the scripts share. Source it; do not run it.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
environments=${VKTUNE_ENVIRONMENTS:-$root/.env}
portable=$environments/portable

say() { echo "vktune: $*" >&2; }
die() {
  say "error: $*"
  exit 1
}

# Prints the conda tool to use. VKTUNE_SETUP=distribution ignores those that there are.
conda_tool() {
  [ "${VKTUNE_SETUP:-}" != distribution ] || return 1
  type -P micromamba || type -P mamba || type -P conda
}

# Whether build/release is compiled for old systems, by the compiler of tools/setup-portable.
is_portable() { [ "${VKTUNE_PORTABLE:-1}" != 0 ] && [ "$HOSTTYPE" = x86_64 ] && conda_tool >/dev/null; }

apt_install() {
  local missing=() package as_root=()
  type -P apt-get >/dev/null || die "there is no apt-get here. Install micromamba, or these packages' equivalents and use CMake: $*"
  for package; do
    dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing with apt-get: ${missing[*]}"
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  { "${as_root[@]}" apt-get -qq update &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends "${missing[@]}"; } >&2 ||
    die "could not install them. Run as root: apt-get install ${missing[*]}"
}

# is_current FOLDER FILE...: whether `mark_current` was last called with the same contents, in the same place.
stamp_of() { { echo "$1"; shift; cat "$@"; } | cksum; }
is_current() { [ "$(cat "$1/.stamp" 2>/dev/null)" = "$(stamp_of "$@")" ]; }
mark_current() { stamp_of "$@" >"$1/.stamp"; }

# apt_fetch FOLDER SUITES APT-GET-ARGUMENT...: downloads into FOLDER with package lists of its own, so that it needs no root.
# Empty SUITES mean the system's; others are taken from the system's mirror, the last by preference.
apt_fetch() {
  local folder=$1 suites=$2 kind=deb suite
  shift 2
  [ "$1" != source ] || kind=deb-src
  mkdir -p "$folder/lists/partial"
  local options=(-qq -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder" -o "Dir::Cache::Archives=$folder"
    -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  if [ -n "$suites" ]; then
    for suite in $suites; do
      apt-get indextargets --no-release-info --format "$kind \$(REPO_URI) $suite main" | sed -n 1p
    done >"$folder/sources.list"
    options+=(-o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null)
    set -- "$@" --target-release "$suite"
  fi
  (cd "$folder" && { apt-get "${options[@]}" update || true; } && apt-get "${options[@]}" "$@") >&2 || die "apt-get $* failed"
}

# apt_unpack [--whole] FOLDER SUITES PACKAGE...: unpacks packages, with --whole also all that they depend on.
apt_unpack() {
  local fetch=(download)
  if [ "$1" = --whole ]; then
    fetch=(install --download-only --yes --no-install-recommends -o Dir::State::Status=/dev/null)
    shift
  fi
  local folder=$1 suites=$2 package
  shift 2
  is_current "$folder" <(echo "$@") && return
  say "unpacking into ${folder#"$root"/}: $*"
  rm -rf "$folder"
  apt_fetch "$folder/apt" "$suites" "${fetch[@]}" "$@"
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -rf "$folder/apt"
  mark_current "$folder" <(echo "$@")
}

# create_environment FOLDER LIST: a conda environment with the pinned packages of LIST.
create_environment() {
  is_current "$1" "$2" && return
  say "installing the packages of ${2#"$root"/} into ${1#"$root"/}"
  rm -rf "$1"
  "$(conda_tool)" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge --file "$2" >&2 </dev/null ||
    die "$(conda_tool) could not install the packages of $2"
  mark_current "$1" "$2"
}

# The virtual environment of tools/python.
set_up_python() (
  local folder=$environments/python list=$root/tools/python-requirements.txt base=$environments/python-base
  hold_lock python.lock
  is_current "$folder" "$list" "$root/tools/python-environment.txt" && return
  rm -rf "$folder"
  say "installing the packages of ${list#"$root"/} into ${folder#"$root"/}; they take 5 GB"
  if conda_tool >/dev/null; then
    create_environment "$base" "$root/tools/python-environment.txt"
    "$base/bin/uv" venv --quiet --python "$base/bin/python" "$folder"
    # uv does not read pip's settings.
    "$base/bin/uv" pip install --quiet ${PIP_INDEX_URL:+--default-index "$PIP_INDEX_URL"} --python "$folder" --requirements "$list" >&2
  else
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --requirement "$list" >&2
  fi
  mark_current "$folder" "$list" "$root/tools/python-environment.txt"
)

# hold_lock NAME: waits for other scripts that hold this lock, and holds them off until this shell ends.
hold_lock() {
  mkdir -p "$environments"
  exec 9>"$environments/$1"
  flock 9
}

# For the build and its packages. Other downloads have locks of their own, so that builds and tests need not wait.
lock_checkout() { hold_lock lock; }

# Puts the environment's cmake, ctest and ninja first.
use_build_tools() {
  if conda_tool >/dev/null; then PATH=$environments/build/bin:$PATH; fi
}

# Names the system's C++ library, because conda-forge's clang would look for its own.
clang_system_flags() {
  local compiler=${CXX:-c++}
  echo "--sysroot=/ --target=$("$compiler" -dumpmachine) --gcc-install-dir=$(dirname "$("$compiler" -print-libgcc-file-name)")"
}

# Without bytecode, each of the tests' many processes takes seconds longer to import PyTorch. uv installs none.
keep_bytecode() {
  unset PYTHONDONTWRITEBYTECODE
  export PYTHONPYCACHEPREFIX=$1
}
