#!/usr/bin/env bash
# Migrate 30 files, retry the failures, and merge under a check.
prompts=$(dirname "$0")/prompts

de-run --name migrate --each 'src/pages/*.sh' --worktree --check 'grep -w log {}' --prompt-file "$prompts/migrate.txt"
de-run wait migrate
de-run retry migrate
de-run wait migrate && de-run apply migrate --check 'sh test.sh'
