#!/bin/sh
# Installs the programs that package.json pins into the folder given.
set -eu
pins=$(cd "$(dirname "$0")" && pwd)/package.json
mkdir -p "$1"
cd "$1"

recent='const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 100 + b >= 2219 ? 0 : 1)'
if [ ! -x node/bin/node ]; then
	if node -e "$recent" 2>/dev/null; then
		mkdir -p node/bin
		ln -sf "$(node -p process.execPath)" node/bin/node
	elif command -v micromamba >/dev/null; then
		micromamba create -y -q -p "$PWD/node" -c conda-forge nodejs=24
	else
		echo "cannot run the harnesses: put Node.js 22.19 or later, or micromamba, on PATH" >&2
		exit 1
	fi
fi

if ! cmp -s "$pins" installed.json; then
	cp "$pins" package.json
	PATH=$PWD/node/bin:$PATH npm install --no-package-lock --no-audit --no-fund
	cp "$pins" installed.json
fi
