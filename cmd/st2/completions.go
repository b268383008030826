package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

type completionsCmd struct {
	Shell string `arg:"" enum:"bash,elvish,fish,powershell,zsh" help:"One of ${enum}."`
}

func (*completionsCmd) Help() string {
	return "The script completes commands, flags, agents and tasks.\n\nExample: source <(st2 completions bash)"
}

// Each script hands the words so far, unquoted, to `st2 __complete`, and offers files if
// that finds nothing. The last word comes after a colon, since some shells drop an empty argument.
const (
	bashCompletions = `_st2() {
  local word words=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    read word <<<"${word//[\"\']/}"
    words+=("$word")
  done
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <(st2 __complete "${words[@]:0:COMP_CWORD-1}" ":${words[COMP_CWORD-1]}" 2>/dev/null)
}
complete -o default -F _st2 st2`
	zshCompletions = `#compdef st2
_st2() {
  local -a found before=("${(@Q)words[2,CURRENT-1]}")
  compset -P 1 '--*=' && before+=("${IPREFIX%=}")
  found=(${(f)"$(st2 __complete "${before[@]}" ":$PREFIX" 2>/dev/null)"})
  compadd -a found || _files
}
if [[ $funcstack[1] == _st2 ]]; then _st2; else compdef _st2 st2; fi`
	fishCompletions = `function __st2_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    set -l found (st2 __complete $words ":$current" 2>/dev/null)
    set -q found[1]; and string join \n -- $found; or complete -C "__st2_file $current"
end
complete -c st2 -f -a '(__st2_complete)'
complete -c st2 -l catalog -r -F`
	elvishCompletions = `set edit:completion:arg-completer[st2] = {|@words|
  var found = [(st2 __complete (all $words[1..-1]) ':'$words[-1] 2>/dev/null | from-lines)]
  if (> (count $found) 0) { all $found } else { edit:complete-filename $words[-1] }
}`
	powershellCompletions = `Register-ArgumentCompleter -Native -CommandName st2 -ScriptBlock {
  param($current, $ast, $cursor)
  $words = @($ast.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
  st2 __complete @words ":$current" 2>$null
}`
)

func (c *completionsCmd) Run() error {
	_, err := fmt.Println(map[string]string{
		"bash": bashCompletions, "zsh": zshCompletions, "fish": fishCompletions,
		"elvish": elvishCompletions, "powershell": powershellCompletions,
	}[c.Shell])
	return err
}

// splitFlags parts each flag from its value. bash has made a word of the = already.
func splitFlags(words []string) (split []string) {
	for _, word := range words {
		if flag, value, joined := strings.Cut(word, "="); joined && strings.HasPrefix(flag, "--") {
			split = append(split, flag, value)
		} else if word != "=" {
			split = append(split, word)
		}
	}
	return split
}

// expandWord does what the shell will do once the line is entered.
func expandWord(word string) string {
	if rest, ok := strings.CutPrefix(word, "~/"); ok {
		word = "$HOME/" + rest
	}
	return os.ExpandEnv(word)
}

// printCompletions lists what the last of the words could become.
func printCompletions(words []string) error {
	last := strings.TrimPrefix(words[len(words)-1], ":")
	args := complete.Args{Last: strings.TrimPrefix(last, "=")}
	var g globals
	var host hostFlag
	// These two are taken out: kongplete counts an inherited flag's value as a positional.
	for words = splitFlags(words[:len(words)-1]); len(words) > 0; words = words[1:] {
		switch {
		case words[0] == "--catalog" && len(words) > 1:
			g.Catalog, words = expandWord(words[1]), words[1:]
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
