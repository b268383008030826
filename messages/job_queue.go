package messages

import "github.com/st2/st2/catalog/spec"

// JobChanged is a command's hint that it has changed a job. It can be lost.
type JobChanged struct{ Job JobID }

// The job service's effects.
type (
	// ReadJobs reads the jobs in IDs. With All it adds every job that may differ
	// from those in Known, which is sorted. Answer: JobsRead.
	ReadJobs struct {
		serialTask
		IDs, Known []JobID
		All        bool
	}
	// MoveJob changes a job. A release needs its Proof to hold still. Answer: JobMoved.
	MoveJob struct {
		serialTask
		JobMove
		Fleet *spec.Fleet
		Proof []Sighting
	}
	// PostJobs delivers the jobs' letters, and files those that have ended. With
	// Whole, a recipient that is not in Fleet is gone. Answer: JobsPosted.
	PostJobs struct {
		task
		IDs   []JobID
		Fleet *spec.Fleet
		Whole bool
	}
	// RunCheck runs a job's check where its holder works, after ending any earlier
	// run for that job. Answer: CheckRan.
	RunCheck struct {
		task
		Job      JobID
		Revision int
		Holder   Target
		Check    spec.Check
	}
	// StopCheck ends a job's check. Answer: Done.
	StopCheck struct {
		task
		Job JobID
	}
)

// Their answers. The jobs in them lack their texts.
type (
	// JobsRead lists, besides the jobs, those that are Gone. Errors mean that some may be missing.
	JobsRead struct {
		Jobs []Job
		Gone []JobID
		All  bool
		Diagnostics
	}
	// JobMoved has the job as it is now, moved or not. With Err, it is unknown whether it has moved.
	JobMoved struct {
		Job Job
		Err string
	}
	// JobsPosted lists the jobs whose letters are still Owed.
	JobsPosted struct {
		Owed []JobID
		Diagnostics
	}
	// CheckRan is a check's verdict, unless it was Interrupted.
	CheckRan struct {
		RunCheck
		Passed, Interrupted bool
		Output              string
	}
)

func (JobChanged) message() {}
func (JobMoved) message()   {}
func (CheckRan) message()   {}
