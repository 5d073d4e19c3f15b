#!/usr/bin/env bash
# Makes, in the current directory, the small project on which the example jobs run.
set -eu

mkdir -p src/pages
for n in $(seq -w 1 30); do
	# Three pages spell the call in a way that a careless edit misses.
	case $n in
	07 | 19 | 23) echo "page$n() { 'old_log' page $n; }" ;;
	*) echo "page$n() { old_log page $n; }" ;;
	esac >"src/pages/page$n.sh"
done
echo 'total() { echo $(($1 - $2)); }' >src/cart.sh
echo 'for file in src/*.sh src/pages/*.sh; do sh -n "$file" || exit; done' >test.sh

git init -q
git add .
git -c user.name=demo -c user.email= commit -qm 'Add the shop'
