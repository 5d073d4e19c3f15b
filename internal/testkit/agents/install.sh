#!/usr/bin/env bash
# Installs the agents that package-lock.json pins, and what they need that this machine lacks.
set -euo pipefail
cd "$(dirname "$0")"

# Qwen Code and the adapter of Claude Code need Node 22. The sandboxes of Codex and Claude Code need bubblewrap and socat on Linux.
missing=()
node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null || missing+=(nodejs=22)
if [[ $(uname) == Linux ]]; then
	command -v bwrap >/dev/null || missing+=(bubblewrap)
	command -v socat >/dev/null || missing+=(socat)
fi
if ((${#missing[@]})) && [[ ! -d .tools/bin ]]; then
	if ! micromamba create --yes --quiet --prefix "$PWD/.tools" --channel conda-forge "${missing[@]}"; then
		rm -rf .tools
		echo "The agents need ${missing[*]}. Put that on PATH, or install micromamba, which gets it from conda-forge." >&2
		exit 1
	fi
fi
PATH=$PWD/.tools/bin:$PATH npm ci --ignore-scripts --no-audit --no-fund
