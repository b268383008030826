#!/bin/sh
# Installs the programs into the folder given: the versions that oldest.json or
# newest.json pins, or with "latest" whatever npm has.
set -eu
versions=${2:-oldest}
pins=$(cd "$(dirname "$0")" && pwd)/$versions.json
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

if [ "$versions" = latest ]; then
	sed -E 's/"[0-9][0-9.]*"/"latest"/' "${pins%/*}/newest.json" > latest.json
	pins=latest.json
	rm -rf installed.json node_modules
fi
if ! cmp -s "$pins" installed.json; then
	cp "$pins" package.json
	PATH=$PWD/node/bin:$PATH npm install --no-package-lock --no-audit --no-fund
	cp "$pins" installed.json
fi
PATH=$PWD/node/bin:$PATH npm ls --depth=0 || true
