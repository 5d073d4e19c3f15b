#!/usr/bin/env bash
# Builds a snapshot release and checks its archives. Then the binary from one, and a
# binary installed from a clone, each run a task on the real engine outside the checkout.
# It needs goreleaser 2. With --no-build it takes the archives that are in dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# The sandbox runs this part in its scratch home, with the folder of the binary to try.
if [[ ${1-} == --in-sandbox ]]; then
	PATH=$2:$PATH
	mkdir "$HOME/project"
	cd "$HOME/project"
	trap 'de-run shutdown --force' EXIT
	de-run start --name greeting --wait --prompt '@@[
		{"tools": [{"name": "write", "args": {"filePath": "hello.txt", "content": "你好"}}]}, {"text": "written"}]@@'
	[[ $(de-run result greeting --raw) == written && $(<hello.txt) == 你好 ]] || fail "the task did not do its work"
	[[ $(de-run __complete status gr 2>/dev/null) == greeting* ]] || fail "the task's name is not completed"
	exit
fi

[[ ${1-} == --no-build ]] || goreleaser release --snapshot --clean
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

(cd dist && shasum -a 256 -c checksums.txt)
for system in {windows,darwin,linux}_{amd64,arm64}; do
	archive=$(grep -o "de-run_.*_$system\..*" dist/checksums.txt) || fail "there is no archive for $system"
	dir=$scratch/$system binary=de-run
	mkdir "$dir"
	case $archive in
	*_windows_*.zip) unzip -q "dist/$archive" -d "$dir" && binary=de-run.exe ;;
	*) tar -xzf "dist/$archive" -C "$dir" ;;
	esac
	for file in "$binary" LICENSE README.md completions/{de-run.bash,_de-run,de-run.fish,de-run.ps1}; do
		[[ -s $dir/$file ]] || fail "$archive lacks $file"
	done
	settings=$(go version -m "$dir/$binary")
	[[ $settings == *CGO_ENABLED=0*"GOARCH=${system#*_}"*"GOOS=${system%_*}"* ]] || fail "$archive is not a static build for $system"
done

git clone --quiet . "$scratch/clone"
# Go stamps the commit by default, but GOFLAGS can turn that off.
(cd "$scratch/clone" && GOBIN=$scratch/installed go install -buildvcs=true ./cmd/de-run)
rm -rf "$scratch/clone"

# The sandbox needs bin/de-run to clean up.
make build
try() {
	local version
	version=$("$1/de-run" --version)
	printf '\n== %s\n' "$version"
	[[ $version == "de-run v"*"$2"* ]] || fail "the version does not name $2"
	go run ./internal/testkit/cmd/sandbox bash scripts/test-release.sh --in-sandbox "$1"
}
try "$scratch/$(go env GOOS)_$(go env GOARCH)" "$(cut -d_ -f2 dist/checksums.txt | head -n 1)"
try "$scratch/installed" "$(git describe --tags --exact-match 2>/dev/null || git rev-parse --short=12 HEAD)"
printf '\nBoth binaries ran a task.\n'
