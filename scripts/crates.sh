#!/bin/sh
# The crates that the R package is built from on any of R's platforms: name, version, licence, and authors or home.
set -eu
targets=""
for target in x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-apple-darwin aarch64-apple-darwin x86_64-pc-windows-gnu; do
  targets="$targets --target $target"
done
# shellcheck disable=SC2086
used=$(cargo tree --locked --package rankdep-r --edges normal,build --prefix none $targets | cut -d' ' -f1,2)
cargo metadata --locked --format-version 1 | jq -r --arg used "$used" '
  .packages[] | select(.source and ("\(.name) v\(.version)" | IN($used | split("\n")[])))
  | [.name, .version, .license, (.authors | map(sub(" *<.*>"; "")) | join(", ") | select(. != "")) // .repository] | @tsv'
