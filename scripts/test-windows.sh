#!/usr/bin/env bash
# Runs the Windows binary and internal/wintest under wine, in a prefix that is thrown away.
# On Debian: apt-get install wine wine64 gcc-mingw-w64-x86-64-win32
# Arguments go to the test binary. WINE_KEEP names a folder that keeps the prefix between runs.
set -euo pipefail
cd "$(dirname "$0")/.."

for tool in wine wineserver x86_64-w64-mingw32-gcc; do
	command -v "$tool" >/dev/null || { echo "$tool is not installed; see the top of $0" >&2 && exit 2; }
done

scratch=$(mktemp -d)
export WINEPREFIX=${WINE_KEEP:-$scratch}/prefix WINEDEBUG=-all
# Without this, wine offers to download .NET and a browser.
export WINEDLLOVERRIDES='mscoree,mshtml='
unset DISPLAY WAYLAND_DISPLAY
trap 'wineserver -k || true; wineserver -w; rm -rf "$scratch"' EXIT

# A Chinese Windows, whose code page is GBK. Wine needs only the locale's name, and that it is UTF-8.
ln -s /usr/lib/locale/C.utf8 "$scratch/zh_CN.UTF-8"
wine() { env LOCPATH="$scratch" LC_ALL=zh_CN.UTF-8 wine "$@"; }

# Wine 8 lacks the call behind os.RemoveAll; the winefix tag has Go use its older way.
windows() { GOOS=windows GOARCH=amd64 CGO_ENABLED=0 go "$@"; }
flags=(-tags winefix -ldflags=-checklinkname=0)
windows build "${flags[@]}" -o "$scratch/" ./cmd/de-run ./internal/testkit/cmd/standin
windows test -c "${flags[@]}" -o "$scratch/wintest.exe" ./internal/wintest

# Nor has it the library from which Go takes random numbers.
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -f $random ]]; then
	mkdir -p "$WINEPREFIX"
	wine wineboot --init
	x86_64-w64-mingw32-gcc -shared -o "$random" -x c - -ladvapi32 <<-'END'
		#include <windows.h>
		BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
		__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
	END
fi

cd "$scratch"
wine wintest.exe -test.v -test.timeout 15m -programs . "$@" </dev/null
