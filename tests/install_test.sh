#!/usr/bin/env bash
# Usage: install_test.sh BUILD SOURCE CMAKE
# Installs, moves the installation, tunes with it, and builds the example against it outside the tree.
set -euo pipefail
build=$1 source=$2 cmake=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_DATA_HOME=$scratch/data XDG_CACHE_HOME=$scratch/cache
unset VKTUNE_DB VKTUNE_TEMPLATES VKTUNE_SHIPPED VKTUNE_VALIDATION

"$cmake" --install "$build" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/moved here"
prefix="$scratch/moved here"
if ldd "$prefix/bin/vktune" "$prefix/lib/vktune/vktune-worker" | grep -F -e "not found" -e "$source"; then exit 1; fi

# Each name that the library exports is one that its headers declare.
for name in $(nm --dynamic --defined-only --extern-only --demangle --just-symbols "$prefix/lib/libvktune.so" | grep -v '^vktune_' | sed -E 's/[<([].*//; s/.*::~?//' | sort -u); do
  grep -qrwF -e "$name" "$prefix/include" || { echo "libvktune.so exports $name" && exit 1; }
done

cp -r "$source/examples" "$scratch/example"
"$cmake" -S "$scratch/example" -B "$scratch/example/build" -G Ninja "-DCMAKE_PREFIX_PATH=$prefix"
"$cmake" --build "$scratch/example/build"
"$scratch/example/build/linear_layer" | grep -F "(default) and got 42"

"$prefix/bin/vktune" --problem gemm:m=128,n=384,k=256,trans_b=true --budget 10s
"$scratch/example/build/linear_layer" | grep -F "(exact) and got 42"

manifest=$scratch/example/own_kernel/normalize.json
"$scratch/example/build/normalize" "$manifest" | grep -F "(default) and got 0.125"
"$prefix/bin/vktune" tune --template "$manifest" --budget 5s
"$scratch/example/build/normalize" "$manifest" | grep -F "(exact) and got 0.125"

# A database beside the library serves users who have none.
shopt -s nullglob
for export in "$source"/db/shipped/*.json; do
  "$prefix/bin/vktune" db list | grep -F "$prefix/lib/vktune/shipped/$(basename "$export" .json).db"
done
mkdir -p "$prefix/lib/vktune/shipped"
mv "$XDG_DATA_HOME/vktune/tuned.db" "$prefix/lib/vktune/shipped/device.db"
"$scratch/example/build/linear_layer" | grep -F "(exact) and got 42"
