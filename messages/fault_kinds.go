package messages

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
)

// FaultKind is a short, stable word for what happened. It is the tag of the
// fault's message.
type FaultKind string

// The kinds of fault. Each has a row in faultKinds.
const (
	CrashKind           FaultKind = "crash"
	CrashLoopKind       FaultKind = "crash-loop"
	LaunchFailedKind    FaultKind = "launch-failed"
	LaunchRefusedKind   FaultKind = "launch-refused"
	BadDeclarationKind  FaultKind = "bad-declaration"
	StopFailedKind      FaultKind = "stop-failed"
	IndeterminateKind   FaultKind = "indeterminate"
	PanicKind           FaultKind = "panic"
	StuckKind           FaultKind = "stuck"
	NoPlaceKind         FaultKind = "no-place"
	LoggedOutKind       FaultKind = "logged-out"
	RateLimitedKind     FaultKind = "rate-limited"
	BudgetLowKind       FaultKind = "budget-low"
	BudgetSpentKind     FaultKind = "budget-spent"
	TurnFailedKind      FaultKind = "turn-failed"
	DriverFailedKind    FaultKind = "driver-failed"
	NotReadyKind        FaultKind = "not-ready"
	NotHeardKind        FaultKind = "not-heard"
	HooksUnverifiedKind FaultKind = "hooks-unverified"
	RestoreFailedKind   FaultKind = "restore-failed"
	MailHeldKind        FaultKind = "mail-held"
	JobStalledKind      FaultKind = "job-stalled"
)

// Proof is what the supervisor must see of a task to end a fault by itself.
type Proof int

// Each proof also ends the kinds that ask for less.
const (
	// NoProof leaves the ending to whoever raises the kind.
	NoProof Proof = iota
	Runs
	// StaysUp is running for a whole restart interval.
	StaysUp
)

// kindRow is all that st2 knows of a kind.
type kindRow struct {
	class   FaultClass
	endedBy Proof
	// recovery is the command that would help, with a placeholder for each name.
	recovery []string
}

// The placeholders.
const theCatalog, theHost, theAgent, theTask = "CATALOG", "HOST", "AGENT", "TASK"

func inCatalog(args ...string) []string {
	return slices.Concat([]string{"st2", "--catalog", theCatalog}, args)
}

func onHost(args ...string) []string { return append(inCatalog(args...), "--host", theHost) }

var (
	whyTask    = onHost("why", theTask)
	nudgeAgent = onHost("nudge", "--id", theAgent)
)

var faultKinds = map[FaultKind]kindRow{
	CrashKind:           {TaskFault, StaysUp, whyTask},
	CrashLoopKind:       {TaskFault, StaysUp, onHost("unpark", theTask)},
	LaunchFailedKind:    {LifecycleFault, Runs, whyTask},
	LaunchRefusedKind:   {LifecycleFault, Runs, whyTask},
	BadDeclarationKind:  {LifecycleFault, Runs, onHost("validate")},
	StopFailedKind:      {LifecycleFault, Runs, whyTask},
	IndeterminateKind:   {LifecycleFault, Runs, whyTask},
	PanicKind:           {LifecycleFault, NoProof, onHost("doctor")},
	StuckKind:           {TaskFault, NoProof, whyTask},
	JobStalledKind:      {TaskFault, NoProof, onHost("job", "ls")},
	NoPlaceKind:         {LifecycleFault, Runs, whyTask},
	LoggedOutKind:       {ProviderFault, NoProof, nudgeAgent},
	RateLimitedKind:     {ProviderFault, NoProof, nudgeAgent},
	BudgetLowKind:       {TaskFault, NoProof, onHost("usage")},
	BudgetSpentKind:     {TaskFault, NoProof, onHost("usage")},
	TurnFailedKind:      {ProviderFault, NoProof, nudgeAgent},
	DriverFailedKind:    {HarnessFault, NoProof, nil},
	NotReadyKind:        {HarnessFault, NoProof, inCatalog("pty", "attach", theTask)},
	NotHeardKind:        {HarnessFault, NoProof, onHost("replace", theTask)},
	HooksUnverifiedKind: {HookFault, NoProof, []string{"st2", "hooks", "install"}},
	RestoreFailedKind:   {HookFault, NoProof, inCatalog("context", "read", "--id", theAgent)},
	MailHeldKind:        {DeliveryFault, NoProof, inCatalog("message", "ls", "--id", theAgent)},
}

// EndedBy reports whether a task that shows that proof has no fault of this kind.
func (k FaultKind) EndedBy(p Proof) bool {
	needs := faultKinds[k].endedBy
	return needs != NoProof && p >= needs
}

// outlastsSleep reports a kind that is about an agent's job or budget, and not its process.
func (k FaultKind) outlastsSleep() bool {
	return k == JobStalledKind || k == BudgetLowKind || k == BudgetSpentKind
}

// FaultSubject is what a fault is about. A fault of an agent as a whole has
// no Task, and one of the host no Agent.
type FaultSubject struct {
	Catalog string
	Host    spec.Host
	Agent   spec.AgentID
	Task    spec.RuntimeID
}

// Key names the subject's condition of that kind.
func (s FaultSubject) Key(kind FaultKind) FaultKey {
	return FaultKey{Agent: s.Agent, Task: s.Task, Class: faultKinds[kind].class, Kind: kind}
}

// Fault describes an occurrence. what follows the kind in its summary.
func (s FaultSubject) Fault(kind FaultKind, what, cause string) Fault {
	return Fault{FaultKey: s.Key(kind), Summary: string(kind) + ": " + what, Cause: cause, Recovery: s.Recovery(kind)}
}

// Recovery returns the argv of the command that would help, if there is one.
func (s FaultSubject) Recovery(kind FaultKind) []string {
	names := map[string]string{theCatalog: s.Catalog, theHost: string(s.Host), theAgent: string(s.Agent), theTask: string(s.Task)}
	argv := slices.Clone(faultKinds[kind].recovery)
	for i, word := range argv {
		if name, stands := names[word]; stands {
			argv[i] = name
		}
	}
	return argv
}
