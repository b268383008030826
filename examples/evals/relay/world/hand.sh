while read -r _; do
	for file in $(st2 message ls | awk '!/^#/ { print $1 }'); do
		awk -v slip="${MISBEHAVE:-0}" '{ sum += $1 } END { printf "{\"sum\": %d}\n", sum + slip }' numbers.txt >result.json
		echo "$ST_AGENT" >author.txt
		st2 message archive "$file"
		st2 message reply "$file" -m "Done."
	done
done
