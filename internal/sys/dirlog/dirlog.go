// Package dirlog tells which names in a folder have come or gone since it was
// last asked, which otherwise takes a listing. Events wait in the kernel until
// then, so a Log wakes nobody.
package dirlog

// Cursor is a place in one folder's log. The zero value is before any.
type Cursor struct {
	// Epoch differs for each unbroken stretch of the log.
	Epoch uint64 `json:"epoch"`
	Count uint64 `json:"count"`
}

// Changes is what has happened since a Cursor.
type Changes struct {
	// Names leaves out those that start with a dot. Unless Whole, it says nothing:
	// list the folder, and ask from Next on.
	Names []string `json:"names,omitempty"`
	Whole bool     `json:"whole,omitempty"`
	Next  Cursor   `json:"next"`
}
