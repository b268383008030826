package actors

import "github.com/st2/st2/messages"

// service is an actor that decides one feature for a resident's whole host,
// outside the passes. Each hears every PassEnded and Stirred. A panic resets
// it, so what must last belongs on disk or in the ledger.
type service struct {
	name  string
	start func(*Plan, *Ledger) Actor
}

const resourceService = "resources"

var services = []service{
	{"stuck", func(p *Plan, l *Ledger) Actor { return &stuckWatch{plan: p, catalog: &l.catalog} }},
	{"archive", func(p *Plan, l *Ledger) Actor { return &archivist{plan: p, catalog: &l.catalog} }},
	{resourceService, func(_ *Plan, l *Ledger) Actor { return &resourceWatch{ledger: l} }},
	{"flaws", func(p *Plan, l *Ledger) Actor { return &flawWatch{plan: p, catalog: &l.catalog} }},
	{"schedules", func(p *Plan, l *Ledger) Actor { return &scheduler{plan: p, catalog: &l.catalog} }},
	{jobService, newForeman},
	{"sleep", newSleepWatch},
	{wakeService, func(_ *Plan, l *Ledger) Actor { return &mailWatch{ledger: l} }},
	{"limits", func(p *Plan, l *Ledger) Actor { return &limitWatch{plan: p, catalog: &l.catalog} }},
	{"budgets", func(p *Plan, l *Ledger) Actor { return &budgetWatch{plan: p, catalog: &l.catalog} }},
	{"sync", func(*Plan, *Ledger) Actor { return &syncUpkeep{} }},
}

func serviceActor(name string) messages.ActorID {
	return messages.ActorID{Role: messages.ServiceRole, Name: name}
}

func tellServices(m messages.Message) (out effects) {
	for _, s := range services {
		out = append(out, tell(serviceActor(s.name), m))
	}
	return out
}

// show hands the operator whatever lines there are.
func show(d messages.Diagnostics) effects {
	if len(d.Warnings)+len(d.Errors) == 0 {
		return nil
	}
	return effects{tell(messages.HostActor, d)}
}
