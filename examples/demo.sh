#!/bin/sh
# Runs the fleet in examples/fleet from a temporary folder, and leaves nothing behind.
set -eu

work=$(mktemp -d)
cp -R "$(dirname "$0")/fleet" "$work/fleet"
export CATALOG="$work/fleet" XDG_STATE_HOME="$work/state"
unset PTY_ROOT ST_AGENT ST_ROOT
trap 'st2 down --host demo >/dev/null; wait; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

say() { printf '\n== %s\n' "$*"; }
show() { printf '$ st2 %s\n' "$*" && st2 "$@" --host demo; }
pids() { st2 tasks --host demo | awk '$4 == "running" { print $1, $5 }'; }
pid_of() { pids | awk -v task="$1" '$1 == task { print $2 }'; }
await() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		[ $tries -lt 1200 ] || { echo "gave up waiting for: $*" >&2 && cat "$work/up.log" >&2 && exit 1; }
		sleep 0.05
	done
}
supervise() {
	st2 up --host demo >"$work/up.log" 2>&1 &
	supervisor=$!
}

builder=builder
all_run() { [ "$(pids | wc -l)" -eq 13 ]; }
replaced() { all_run && [ "$(pid_of $builder)" != "$victim" ]; }
holds_job() { st2 job ls --mine --as $builder --host demo | grep -q assigned; }
answered() { [ "$(st2 message ls api-lead --archive --from demo.tester --count --host demo)" = 1 ]; }

say "Start the fleet: a root, two leads and three workers"
supervise
await all_run
show catalog graph
show tasks

say "Kill the builder; it comes back"
victim=$(pid_of $builder)
kill -9 "$victim"
await replaced
echo "builder was PID $victim and is now PID $(pid_of $builder)"

say "Kill the supervisor; the agents run on, and so does their mail"
pids >"$work/before"
kill -9 $supervisor
wait $supervisor 2>/dev/null || true
question=$(st2 message send tester --as api-lead --subject "run the tests" -m "Please run the tests." --host demo)
await answered
show message thread api-lead "$question" --tree
show message sent api-lead

say "Start a new supervisor; it adopts the same processes"
supervise
await grep -q adopted "$work/up.log"
grep adopted "$work/up.log"
pids | cmp - "$work/before"
echo "all $(wc -l <"$work/before") PIDs are unchanged"

say "Queue five jobs for the workers, and kill the builder in the middle of one"
add() { st2 job add "$@" --as api-lead --host demo; }
schema=$(add "Design the schema" --role worker)
pages=$(add "Draw the pages" --role worker)
api=$(add "Build the API" --to $builder --after "$schema" --check tests)
docs=$(add "Write the manual" --role worker --after "$schema")
release=$(add "Release it" --role worker --after "$api" --after "$pages" --after "$docs")
victim=$(pid_of $builder)
await holds_job
kill -9 "$victim"
show job ls
echo "builder was killed; its job stays with it, and the queue drains"
st2 job wait "$release" --timeout 1m --host demo >/dev/null
show job ls --all

say "Stop everything"
show down | cut -c1-100
[ -z "$(pids)" ]
echo "nothing is left running"
