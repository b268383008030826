package main

// command is one top-level word of the command line.
type command struct {
	name, help string
	group      group
	// flags points to the command's kong struct.
	flags  any
	alias  string
	hidden bool
	// verbatim passes on all that follows the name, flags included.
	verbatim bool
}

// group is a heading in the help.
type group string

const (
	dailyGroup   group = "A day's work"
	runGroup     group = "Run the fleet"
	inspectGroup group = "See what it does"
	busGroup     group = "Mail and agent state"
	editGroup    group = "Write the catalog"
	setupGroup   group = "Set up"
)

func (c command) tags() []string {
	var tags []string
	if c.alias != "" {
		tags = append(tags, `aliases:"`+c.alias+`"`)
	}
	if c.hidden {
		tags = append(tags, `hidden:""`)
	}
	if c.verbatim {
		tags = append(tags, `cmd:"" passthrough:""`)
	}
	return tags
}

func commands() []command {
	return []command{
		{name: "up", help: "Run the declared fleet and keep it running.", group: dailyGroup, flags: &upCmd{}},
		{name: "top", help: "Watch the fleet live, and act on it.", group: dailyGroup, flags: &topCmd{}},
		{name: "web", help: "Watch the fleet and answer it in a browser.", group: dailyGroup, flags: &webCmd{}},
		{name: "inbox", help: "List and answer what waits for you.", group: dailyGroup, flags: &inboxCmd{}},
		{name: "agents", help: "List the agents and their presence.", group: dailyGroup, flags: &agentsCmd{}},
		{name: "ask", help: "Put a question to an agent, as the operator.", group: dailyGroup, flags: &askCmd{}},
		{name: "message", help: "Send, read and archive mail.", group: dailyGroup, flags: &messageCmd{}},
		{name: "job", help: "Queue work for whichever agent is free.", group: dailyGroup, flags: &jobCmd{}},
		{name: "attach", help: "Join an agent's terminal.", group: dailyGroup, flags: &attachCmd{}},
		{name: "logs", help: "Print or follow a task's output.", group: dailyGroup, flags: &logsCmd{}},
		{name: "why", help: "Explain the state of an agent or task.", group: dailyGroup, flags: &whyCmd{}},
		{name: "usage", help: "Show the tokens that the agents have used.", group: inspectGroup, flags: &usageCmd{}},
		{name: "history", help: "Show what has happened.", group: dailyGroup, flags: &historyCmd{}},
		{name: "faults", help: "List or acknowledge faults.", group: dailyGroup, flags: &faultsCmd{}},
		{name: "replace", help: "Restart running tasks from their current declaration.", group: dailyGroup, flags: &replaceCmd{}},
		{name: "down", help: "Stop the supervisor and every task.", group: dailyGroup, flags: &downCmd{}},
		{name: "unpark", help: "Give a parked task another chance.", group: runGroup, flags: &unparkCmd{}},
		{name: "eval", help: "Run a single-file spec's evaluation.", group: runGroup, flags: &evalCmd{}},
		{name: "nudge", help: "Release an agent's held mail and wake it.", group: runGroup, flags: &nudgeCmd{}},
		{name: "interrupt", help: "End an agent's running turn.", group: runGroup, flags: &interruptCmd{}},
		{name: "driver", help: "Run a coding harness and deliver its mail.", group: runGroup, flags: &driverCmd{}},
		{name: "tasks", help: "List the tasks and their processes.", group: inspectGroup, flags: &tasksCmd{}},
		{name: "diff", help: "Show what an agent has changed in its checkout.", group: inspectGroup, flags: &workDiffCmd{}},
		{name: "doctor", help: "Check the host and say what to fix.", group: inspectGroup, flags: &doctorCmd{}},
		{name: "ls", help: "List the declared agents and their tasks.", group: inspectGroup, flags: &lsCmd{}},
		{name: "sim", help: "Test the supervisor on a simulated machine.", group: inspectGroup, flags: &simCmd{}},
		{name: "pty", help: "Run pty on the catalog's terminals.", group: inspectGroup, flags: &ptyCmd{}, verbatim: true},
		{name: "event", help: "Feed an agent's stream from outside.", group: busGroup, flags: &eventCmd{}},
		{name: "status", help: "Show or set an agent's presence.", group: busGroup, flags: &statusCmd{}},
		{name: "activity", help: "Show or set what an agent is doing.", group: busGroup, flags: &activityCmd{}},
		{name: "context", help: "Keep an agent's working state and decisions.", group: busGroup, flags: &contextCmd{}},
		{name: "resource", help: "Work with an agent's bindings and links.", group: busGroup, flags: &resourceCmd{}},
		{name: "ding", alias: "ping", help: "Type a notice in a terminal for each new message.", group: busGroup, flags: &dingCmd{}},
		{name: "init", help: "Write a first catalog: a team for this repository, or a small example.", group: editGroup, flags: &initCmd{}},
		{name: "agent", help: "Add, change, publish or remove one agent.", group: editGroup, flags: &agentCmd{}},
		{name: "rename", help: "Set or clear an agent's name.", group: editGroup, flags: &renameCmd{}},
		{name: "describe", help: "Set or clear an agent's description.", group: editGroup, flags: &describeCmd{}},
		{name: "validate", help: "Check every declaration.", group: editGroup, flags: &validateCmd{}},
		{name: "catalog", help: "Inspect or change the catalog as a whole.", group: editGroup, flags: &catalogCmd{}},
		{name: "shell", help: "Start a shell with the catalog's variables.", group: setupGroup, flags: &shellCmd{}, verbatim: true},
		{name: "service", help: "Run the supervisor under systemd.", group: setupGroup, flags: &serviceCmd{}},
		{name: "completions", help: "Print a shell's completion script.", group: setupGroup, flags: &completionsCmd{}},
		{name: "env", help: "Print the catalog's variables for a shell.", group: setupGroup, flags: &envCmd{}},
		{name: "sync", help: "Share the catalog between hosts.", group: setupGroup, flags: &syncCmd{}},
		{name: "hooks", help: "Install or verify the hooks that harnesses run.", group: setupGroup, flags: &hooksCmd{}},
		{name: "pretrust", help: "Make Claude Code and Codex trust a workspace.", group: setupGroup, flags: &pretrustCmd{}},
	}
}
