#!/bin/sh
# Reports each new commit of a Git repository as an event of the stream "commits".
#
#   stream "commits" { argv "sh" "$CATALOG/_templates/git-commits.sh" "/srv/repo" "main"; }
#
# Arguments: the repository, a branch, and the seconds between two looks.
set -eu
repo=$1 branch=${2:-HEAD} pause=${3:-30}

# A ref keeps the place, so that commits made while this is down are reported too.
seen=refs/st2/seen/$ST_AGENT
git -C "$repo" rev-parse -q --verify "$seen" >/dev/null || git -C "$repo" update-ref "$seen" "$branch"

while :; do
	tip=$(git -C "$repo" rev-parse --verify "$branch")
	commits=$(git -C "$repo" rev-list --reverse --topo-order "$seen..$tip")
	for commit in $commits; do
		subject=$(git -C "$repo" show -s --format='%h %<(100,trunc)%s' --abbrev=12 "$commit")
		body=$(git -C "$repo" show --no-color --stat=100 --date=iso --no-decorate --no-notes --format=fuller "$commit")
		# The commit is the event's ID, so dying before the ref has moved repeats nothing.
		# One whose text is refused, as for not being UTF-8, is only named: it must not hold up the rest.
		printf '%s\n' "$body" | st2 event emit --stream commits --event-id "$commit" --subject "$subject" ||
			st2 event emit --stream commits --event-id "$commit" --subject "$commit" -m "See: git -C $repo show $commit"
	done
	[ -z "$commits" ] || git -C "$repo" update-ref "$seen" "$tip"
	sleep "$pause"
done
