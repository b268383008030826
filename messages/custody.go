package messages

import "github.com/st2/st2/catalog/spec"

// CustodyKey names an agent in a way that a change of host leaves alone.
type CustodyKey string

// Custody is one host's word on who may run an agent. The latest turn counts.
type Custody struct {
	Turn   uint64    `json:"turn"`
	Holder spec.Host `json:"holder"`
	// Folders lists where the agent has been declared, relative to the catalog.
	Folders []string `json:"folders,omitempty"`
	// Sent is what a releasing host had. The holder waits until it has as much.
	Sent Belongings `json:"sent,omitzero"`
}

// Belongings measures an agent's state by things that only grow.
type Belongings struct {
	Receipts int `json:"receipts,omitempty"`
	Archived int `json:"archived,omitempty"`
	// Streams counts the writes to the records of its streams and schedules.
	Streams int `json:"streams,omitempty"`
	// Context is when the working state was last written, in Unix milliseconds.
	Context int64 `json:"context,omitempty"`
}

// Register is all that one host has said about custody. Only that host writes it.
type Register map[CustodyKey]Custody

// Registers holds the register of every host that shares the catalog, as far
// as it has arrived. It never changes: a new reading is a new value.
type Registers struct {
	Of map[spec.Host]Register
	// Damaged is set while some register cannot be read.
	Damaged string
}

// Handover asks for the evidence on an agent that is changing hosts.
type Handover struct {
	Agent *spec.Agent
	// Leaving is the ID under which this host ran it, and empty if it is declared here.
	Leaving spec.AgentID
	// Former lists the folders that it has left. Mail may still reach them.
	Former []string
	// ContextSince rules out an older context there, whose copy would pass for the awaited one.
	ContextSince int64
}

// HandoverSeen is that evidence. Has is measured after the tasks were observed.
type HandoverSeen struct {
	// Remaining lists a leaving agent's tasks that are not proved gone.
	Remaining []Observation
	Has       Belongings
	Err       string
}

type (
	// RecordCustody adds to this host's register, durably, and then publishes
	// it. Answer: CustodyRecorded.
	RecordCustody struct {
		passTask
		Entries Register
	}
	// CustodyRecorded says whether that failed.
	CustodyRecorded struct{ Err string }
	// Beat publishes this host's sign of life. Answer: Diagnostics.
	Beat struct{ task }
	// GatherMail copies what has reached agents' former folders to their
	// present ones. Answer: Diagnostics.
	GatherMail struct {
		task
		Moved []Handover
	}
)

func (CustodyRecorded) message() {}
