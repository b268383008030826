package proc

// macOS shows no process the limits of another.

func stamp(int, Stamp) {}

func stampOf(int) Stamp { return 0 }
