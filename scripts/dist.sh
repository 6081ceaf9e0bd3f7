#!/bin/sh
# Builds dist/rankdep_<version>.tar.gz with every crate inside, so that it installs offline.
set -eu
root=$(pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cd "$stage"
R CMD build "$root/rpkg"
tarball=$(echo rankdep_*.tar.gz)
tar -xzf "$tarball"

# The crates travel as an archive, because R objects to their hidden files and long paths.
cd rankdep/src/workspace
cargo vendor --locked vendor > vendor.toml

# Cargo wants a manifest for every crate in the lock file, but no more of those that no build of the package uses.
used=$(cd "$root" && scripts/crates.sh | cut -f1,2)
for crate in vendor/*; do
  id=$(sed -n '/^\[package\]/,/^$/s/^\(name\|version\) = "\(.*\)"/\2/p' "$crate/Cargo.toml" | paste -s)
  if echo "$used" | grep -qxF "$id"; then
    rm -rf "$crate/tests" "$crate/benches" "$crate/examples" "$crate/test_data"
  else
    find "$crate" -type f ! -name Cargo.toml ! -name .cargo-checksum.json -delete
    mkdir -p "$crate/src" && : > "$crate/src/lib.rs"
  fi
  sed -i 's/"files":{[^}]*}/"files":{}/' "$crate/.cargo-checksum.json"
done
tar -cJf vendor.tar.xz vendor
rm -rf vendor

mkdir -p "$root/dist"
tar -czf "$root/dist/$tarball" -C "$stage" rankdep
echo "Wrote dist/$tarball"
