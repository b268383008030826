#!/bin/sh
# Usage: install.sh BINARIES PREFIX
# The completions come from bin/st2, which runs here even if BINARIES do not.
set -eu
umask 022
from=$1 to=$2

mkdir -p "$to/bin" "$to/share/doc/st2"
# A rename leaves running holders their old file, and no moment without a program.
for program in pty st2-companion st2; do
	install -m 755 "$from/$program" "$to/bin/.$program.new"
	mv -f "$to/bin/.$program.new" "$to/bin/$program"
done

completions() {
	mkdir -p "$(dirname "$to/share/$2")"
	bin/st2 completions "$1" >"$to/share/$2"
}
completions bash bash-completion/completions/st2
completions fish fish/vendor_completions.d/st2.fish
completions zsh zsh/site-functions/_st2

cp -R ./*.md docs examples "$to/share/doc/st2/"
