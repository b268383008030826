#!/bin/sh
# Usage: dist.sh NFPM LDFLAGS COMMIT_UNIX OS/ARCH...
set -eu
nfpm=$1 ldflags=$2 commit=$3
shift 3

# As in 0.1.0+1a2b3c4.
version=$(bin/pty version)
root=$PWD
rm -rf dist
for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=st2_${version%+*}_${os}_$arch
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags="$ldflags" -o dist/stage/built/ ./cmd/...
	packaging/install.sh dist/stage/built "dist/stage/$name"
	tar -czf "dist/$name.tar.gz" -C dist/stage --owner=0 --group=0 --numeric-owner "$name"
	if [ "$os" = linux ]; then
		# The commit's time orders the packages of one release, as its hash would not.
		(cd "dist/stage/$name" && ARCH=$arch VERSION=${version%+*}+$commit.${version#*+} \
			"$nfpm" package --config "$root/packaging/nfpm.yaml" --packager deb --target "$root/dist/$name.deb")
	fi
done
rm -rf dist/stage
ls dist
