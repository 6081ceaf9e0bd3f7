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
tar -cJf vendor.tar.xz vendor
rm -rf vendor

mkdir -p "$root/dist"
tar -czf "$root/dist/$tarball" -C "$stage" rankdep
echo "Wrote dist/$tarball"
