# Each line typed at this terminal is a notice of new mail.
while read -r _; do
	st2 message ls | while read -r file _ from subject; do
		case $file:$from:$subject in
		'#'*) continue ;;
		*:judge) st2 message reply "$file" -m "$(grep -q 55 result.json && echo PASS || echo FAIL)" ;;
		*:boss:*) st2 message send relay.hand --subject sum -m "Add up numbers.txt into result.json." ;;
		*:relay.hand:*) st2 message send boss --subject done -m "The sum is in result.json." ;;
		esac
		st2 message archive "$file"
	done
done
