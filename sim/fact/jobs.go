package fact

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
)

// Every agent has the Role, and every catalog the Check.
const Role, Check = "worker", "tests"

// Job is a job, as read from its file.
type Job struct {
	ID       string       `json:"id"`
	State    string       `json:"state"`
	Revision int          `json:"revision"`
	Role     string       `json:"role"`
	To       spec.AgentID `json:"to"`
	After    []string     `json:"after"`
	Check    string       `json:"check"`
	AddedBy  spec.AgentID `json:"addedBy"`
	Holder   spec.AgentID `json:"holder"`
	Parks    int          `json:"parks"`
}

// Facts about jobs.
type (
	// JobStored is a new version of a job's file. A Promised one is a command's, which reports success.
	JobStored struct {
		Job
		Promised bool
	}
	// JobsFound is every job's file after a power cut.
	JobsFound struct{ Jobs []Job }
	// JobSpoken is an agent's `job done` or `job fail`, just before it is tried.
	JobSpoken struct {
		Job   string
		Agent spec.AgentID
	}
	// JobLetter is the arrival of a message about a job. To is empty for the operator.
	JobLetter struct {
		Job, Name string
		To        spec.AgentID
		// Assigns marks the one that gives it to a holder, and Ends the one for whoever added it.
		Assigns, Ends bool
	}
	// JobChecked is a check's real verdict.
	JobChecked struct {
		Agent  spec.AgentID
		Passed bool
	}
)

func (f JobStored) String() string {
	if f.Holder == "" {
		return fmt.Sprintf("job %s is %s", f.ID, f.State)
	}
	return fmt.Sprintf("job %s is %s, with %s", f.ID, f.State, f.Holder)
}

func (f JobsFound) String() string { return fmt.Sprintf("the jobs on the disk are %v", f.Jobs) }
func (f JobSpoken) String() string { return fmt.Sprintf("%s speaks of job %s", f.Agent, f.Job) }
func (f JobLetter) String() string {
	return fmt.Sprintf("the letter %s is about job %s", f.Name, f.Job)
}
func (f JobChecked) String() string {
	return fmt.Sprintf("a check runs for %s: passed %t", f.Agent, f.Passed)
}
