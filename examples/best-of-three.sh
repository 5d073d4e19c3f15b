#!/usr/bin/env bash
# Try a fix three times at once, and merge the first that passes.
prompts=$(dirname "$0")/prompts

de-run --name fix --attempts 3 --check '. src/cart.sh; test $(total 2 2) = 4' --prompt-file "$prompts/fix.txt" --wait &&
	de-run apply fix
