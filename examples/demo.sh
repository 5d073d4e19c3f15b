#!/usr/bin/env bash
# `make demo` runs this in a scratch home with a real engine and the scripted model.
set -eu

cat <<'END'
This is real OpenCode running real tools, but the model is SCRIPTED: it needs no
account or network, and replays the replies that each prompt carries between @@.
END

# The jobs call de-run through this function, which shows each command as it would be typed.
de-run() {
	local word line='$ de-run'
	for word; do
		[[ $word =~ ^[-./_[:alnum:]]+$ ]] || word="'$word'"
		line+=" $word"
	done
	printf '\n%s\n' "$line"
	command de-run "$@"
}

cp -R "$(dirname "$0")" "$HOME/examples"
mkdir "$HOME/shop"
cd "$HOME/shop"
bash ../examples/shop.sh

for job in best-of-three plan migrate; do
	printf '\n\n%s\n' "$(sed -n 2p "../examples/$job.sh")"
	bash -c "$(declare -f de-run); . \"\$0\"" "../examples/$job.sh"
done

printf '\n\n# All of it is now in your files, uncommitted.\n\n$ git status --short | wc -l\n'
git status --short | wc -l
