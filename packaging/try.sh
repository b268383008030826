#!/bin/sh
# Usage: try.sh PREFIX
# Runs a new user's first commands with what is installed there, in an empty home.
set -eu
prefix=$(cd "$1" && pwd)
HOME=$(mktemp -d)
PATH=$prefix/bin:/usr/bin:/bin
unset CATALOG PTY_ROOT ST_AGENT ST_ROOT XDG_STATE_HOME
cd "$HOME"
trap 'st2 down >/dev/null; wait; rm -rf "$HOME"' EXIT

st2 --version
st2 init >/dev/null
st2 up >up.log 2>&1 &
tries=0
until [ "$(st2 tasks | grep -c ' running ')" = 2 ]; do
	[ $((tries += 1)) -lt 600 ] || { cat up.log && exit 1; }
	sleep 0.1
done
echo "the fleet runs from $prefix"
