# Stands in for a coding agent: it takes up the job that it holds, if any, and then
# sleeps until a line is typed at it. Then it answers its mail and archives it.
work() {
	job=$(st2 job ls --mine | awk '$2 == "assigned" { print $1 }')
	[ -z "$job" ] || { sleep 1 && echo "$job" >>work.log && st2 job done "$job" -m "Finished by process $$."; }
}
st2 status --set available
while work; read -r _; do
	st2 message ls | while read -r file _ _ subject; do
		case $file:$subject in
		'#'*) continue ;;
		*:re:* | *:crash* | *:job*) st2 message read "$file" ;;
		*) st2 message reply "$file" -m "Done: $subject" ;;
		esac
		st2 message archive "$file"
	done
done
