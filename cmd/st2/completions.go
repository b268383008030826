package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fsys"
)

type completionsCmd struct {
	Shell string `arg:"" enum:"bash,elvish,fish,powershell,zsh" help:"One of ${enum}."`
}

func (*completionsCmd) Help() string {
	return "The script completes commands, flags, agents and tasks.\n\nExample: source <(st2 completions bash)"
}

// Each script hands the words so far to `st2 __complete`. The last comes after a
// colon, since some shells drop an empty argument.
func (c *completionsCmd) Run() error {
	_, err := fmt.Println(map[string]string{
		"bash": `_st2() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <(st2 __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" ":${COMP_WORDS[COMP_CWORD]}" 2>/dev/null)
}
complete -o default -F _st2 st2`,
		"zsh": `#compdef st2
_st2() {
  local -a found
  found=(${(f)"$(st2 __complete "${(@)words[2,CURRENT-1]}" ":$PREFIX" 2>/dev/null)"})
  compadd -a found || _files
}
if [[ $funcstack[1] == _st2 ]]; then _st2; else compdef _st2 st2; fi`,
		"fish": `function __st2_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    st2 __complete $words ":$current" 2>/dev/null
end
complete -c st2 -f -a '(__st2_complete)'
complete -c st2 -l catalog -r -F`,
		"elvish": `set edit:completion:arg-completer[st2] = {|@words|
  st2 __complete (all $words[1..-1]) ':'$words[-1] 2>/dev/null | from-lines
}`,
		"powershell": `Register-ArgumentCompleter -Native -CommandName st2 -ScriptBlock {
  param($current, $ast, $cursor)
  $words = @($ast.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
  st2 __complete @words ":$current" 2>$null
}`,
	}[c.Shell])
	return err
}

// printCompletions lists what the last of the words could become.
func printCompletions(words []string) error {
	args := complete.Args{Last: strings.TrimPrefix(words[len(words)-1], ":")}
	var g globals
	var host hostFlag
	// These two are taken out: kongplete counts an inherited flag's value as a positional.
	for words = words[:len(words)-1]; len(words) > 0; words = words[1:] {
		switch {
		case words[0] == "--catalog" && len(words) > 1:
			g.Catalog, words = words[1], words[1:]
		case words[0] == "--host" && len(words) > 1:
			host.Host, words = spec.Host(words[1]), words[1:]
		default:
			args.Completed, args.LastCompleted = append(args.Completed, words[0]), words[0]
		}
	}
	args.All = append(slices.Clone(args.Completed), args.Last)
	parser := newParser(&globals{}, commandsFor(args.Completed))
	names := sync.OnceValue(func() fleetNames { return readNames(&g, host) })
	_ = kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error { // The visitor never fails.
		if value, ok := node.(*kong.Value); ok && len(args.Completed) > 0 && value.Enum == "" {
			switch value.Name {
			case "agent", "agent-or-name", "to", "as", "supervisor":
				value.Enum = strings.Join(names().agents, ",")
			case "task":
				value.Enum = strings.Join(names().tasks, ",")
			case "ref":
				value.Enum = strings.Join(slices.Concat(names().agents, names().tasks), ",")
			}
		}
		return next(nil)
	})
	command, err := kongplete.Command(parser)
	for _, word := range slices.Compact(slices.Sorted(slices.Values(command.Predict(args)))) {
		if strings.HasPrefix(word, args.Last) {
			fmt.Println(word)
		}
	}
	return err
}

type fleetNames struct{ agents, tasks []string }

// readNames finds none in a catalog that cannot be read: a key press is no time for an error.
func readNames(g *globals, host hostFlag) (names fleetNames) {
	scope, _ := g.scope("", host)
	snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host)
	if err != nil {
		return names
	}
	for _, a := range snapshot.Fleet.Agents() {
		if a.Host != scope.Host {
			names.agents = append(names.agents, string(a.Host)+"."+string(a.Address))
			continue
		}
		names.agents = append(names.agents, string(a.Address))
		for _, t := range a.Tasks {
			names.tasks = append(names.tasks, string(t.RuntimeID))
		}
	}
	return names
}
