#!/usr/bin/env bash
# Usage: bundle_test.sh SOURCE
set -euo pipefail
source=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$source/tools/bundle" "$scratch/bundle.tar.gz"
tar --extract --file "$scratch/bundle.tar.gz" --directory "$scratch"
libraries=$(ldd "$scratch/vktune/bin/vktune" "$scratch/vktune/lib/vktune/vktune-worker")
if grep -F -e "not found" -e "$source" <<<"$libraries"; then exit 1; fi
for name in libvulkan libEGL libshaderc libsqlite3; do grep "$name.* => $scratch" <<<"$libraries"; done
# Every library in it that is not ours has its notice.
for library in "$scratch"/vktune/lib/vktune/lib*; do
  [[ $library != */libcuda-as-vk.so ]] || continue
  name=$(basename "$library" | sed -E 's/^lib|(-opt|-c-shared|3)?\.so.*//g')
  grep -iF "$name" "$scratch/vktune/share/doc/vktune/licenses/README.md"
done
"$scratch/vktune/bin/vktune" bench --json --db "$scratch/absent.db" --problem gemm:m=1,n=64,k=64 | grep -F '"verified": true'
