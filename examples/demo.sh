#!/usr/bin/env bash
# `make demo` runs this in a scratch home with a real engine and the scripted model.
set -eu

cat <<'END'
This is real OpenCode running real tools, but the model is SCRIPTED: it needs no
account or network, and replays the replies that each prompt carries between @@.
END

show() {
	printf '\n$ de-run %s\n' "$*"
	de-run "$@"
}

mkdir "$HOME/shop"
cd "$HOME/shop"
git init -q
echo 'total() { echo $(($1 - $2)); }' >cart.sh
git add cart.sh
git -c user.name=demo -c user.email= commit -qm 'Add the cart'

cat >"$HOME/review.txt" <<'END'
Review cart.sh. @@[
  {"tools": [{"name": "read", "args": {"filePath": "cart.sh"}}]},
  {"text": "cart.sh:1 subtracts where it should add."}]@@
END
cat >"$HOME/fix.txt" <<'END'
Fix the total. @@[
  {"text": "I will rebuild everything first.",
   "tools": [{"name": "bash", "args": {"command": "sleep 300", "description": "build"}}]}]@@
END
cat >"$HOME/redirect.txt" <<'END'
Skip the build and correct the operator. @@[
  {"tools": [{"name": "write", "args": {"filePath": "cart.sh", "content": "total() { echo $(($1 + $2)); }\n"}}]},
  {"text": "total now adds its arguments."}]@@
END
cat >../tasks.json <<'END'
[{"name": "review", "prompt_file": "~/review.txt", "read_only": true},
 {"name": "fix", "prompt_file": "~/fix.txt", "worktree": true, "check": ". ./cart.sh; test $(total 2 2) = 4"}]
END

show --tasks ../tasks.json
show wait review
until de-run status fix | grep -q 'sleep 300'; do
	de-run wait fix --timeout 0.2 >/dev/null || [ $? = 124 ]
done
show status fix
show send fix --prompt-file ../redirect.txt
show wait fix
show diff fix
show apply fix
show list
