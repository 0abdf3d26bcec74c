#!/usr/bin/env bash
# What actions/checkout leaves behind: one commit, a detached head, and perhaps a credential.
set -euo pipefail
folder=$1 repository=$2 ref=${3:-$GITHUB_SHA} token=$4 persist=$5
git init --quiet --initial-branch=main "$folder"
cd "$folder"
git remote add origin "$GITHUB_SERVER_URL/$repository"
credentials=$(mktemp "$RUNNER_TEMP/git-credentials-XXXXXX")
secret=$(printf 'x-access-token:%s' "$token" | base64 | tr -d '\n')
git config --file "$credentials" "http.$GITHUB_SERVER_URL/.extraheader" "AUTHORIZATION: basic $secret"
include="includeIf.gitdir:$(pwd -P)/.git.path"
git config "$include" "$credentials"
if [ "${DEPTH:-1}" = 0 ]; then
  git fetch --quiet origin
  git fetch --quiet origin "$ref"
else
  git fetch --quiet --no-tags --depth=1 origin "$ref"
fi
git checkout --quiet --detach FETCH_HEAD
if [ "$persist" != true ]; then
  git config --unset "$include"
  rm "$credentials"
fi
