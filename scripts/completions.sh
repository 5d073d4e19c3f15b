#!/usr/bin/env bash
# Writes the completion script of each shell into a folder, for the release archives.
set -euo pipefail
out=${1:?usage: completions.sh FOLDER}

mkdir -p "$out"
write() { CGO_ENABLED=0 go run -trimpath ./cmd/de-run completion "$1" >"$out/$2"; }
write bash de-run.bash
write zsh _de-run
write fish de-run.fish
write powershell de-run.ps1
