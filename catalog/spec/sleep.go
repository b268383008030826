package spec

// Sleeper returns the task that sleep stops, or nil if the agent never sleeps.
// A task that st2 would not launch again must not be stopped for being idle.
func (a *Agent) Sleeper() *Task {
	if a.SleepAfter == 0 {
		return nil
	}
	if main := a.Task(MainTask); main != nil && main.HasLaunch() && !main.Keep && main.Lifecycle != AdoptOnly {
		return main
	}
	return nil
}
