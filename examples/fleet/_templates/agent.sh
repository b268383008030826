# Stands in for a coding agent: it sleeps until a line is typed at it, then
# answers its mail and archives it.
st2 status --set available
while read -r _; do
	st2 message ls | while read -r file _ _ subject; do
		case $file:$subject in
		'#'*) continue ;;
		*:re:* | *:crash*) st2 message read "$file" ;;
		*) st2 message reply "$file" -m "Done: $subject" ;;
		esac
		st2 message archive "$file"
	done
done
