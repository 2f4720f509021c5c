// Package runreport is the record of one run: what changed, what failed, and what was skipped and why.
// A report holds no sensitive value, so it can be sent and kept anywhere.
package runreport

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Version is that of the format. A release may add fields without raising it.
const Version = 1

// Run says whose run it is.
type Run struct {
	Node      string `json:"node"`
	Workspace string `json:"workspace"`
	Command   string `json:"command"`
	// Environment and Commit tell where the run's catalog came from, as far as that is known.
	Environment string `json:"environment,omitempty"`
	Commit      string `json:"commit,omitempty"`
}

// Report is one run.
type Report struct {
	Version int `json:"version"`
	Run
	Status      Status       `json:"status"` // never Skipped
	Started     time.Time    `json:"started"`
	Finished    time.Time    `json:"finished"`
	Counts      Counts       `json:"counts"`
	Events      []Event      `json:"events"` // those that began, in that order, and then the rest by address
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// Status is the outcome of a run or an event.
type Status string

// The outcomes.
const (
	Unchanged Status = "unchanged"
	Changed   Status = "changed"
	Pending   Status = "pending" // planned, and not applied
	Skipped   Status = "skipped"
	Failed    Status = "failed"
)

// Counts are of managed objects. Drifted counts again those whose event is corrective, and Adopted and
// Overwritten those that existed already: the first were taken over as they were, and the second with a change.
type Counts struct {
	Resources   int `json:"resources"`
	Unchanged   int `json:"unchanged"`
	Changed     int `json:"changed"`
	Pending     int `json:"pending"`
	Skipped     int `json:"skipped"`
	Failed      int `json:"failed"`
	Drifted     int `json:"drifted"`
	Adopted     int `json:"adopted,omitzero"`
	Overwritten int `json:"overwritten,omitzero"`
}

// Event is what happened to one object, or was meant to.
type Event struct {
	Address string `json:"address"`
	// Action is create, adopt, update, refresh, replace, destroy, forget, import, move, read, invoke or defer.
	Action string `json:"action"`
	Status Status `json:"status"`
	// Corrective is a change that undoes one that was made outside.
	Corrective bool `json:"corrective,omitempty"`
	// Reason tells why the event failed or was skipped, and Blocker is the address whose failure skipped it.
	Reason  string `json:"reason,omitempty"`
	Blocker string `json:"blocker,omitempty"`
	// Notes are the plan's remarks on the change, such as the causes of a refresh.
	Notes   []string  `json:"notes,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Seconds float64   `json:"seconds"`
	// Before and After hold the attributes that differ, and are null where there is no object.
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	Diff   []string        `json:"diff,omitempty"` // the lines of a plan
	// Marks has a character for each line of Diff: +, -, ~ or a space. A line cannot tell its mark from its content.
	Marks string `json:"marks,omitempty"`

	adoptsAsItIs bool
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	Severity  string   `json:"severity"`
	Summary   string   `json:"summary"`
	Detail    string   `json:"detail"`
	Addresses []string `json:"addresses,omitempty"`
	Place     string   `json:"place,omitempty"` // FILE:LINE
}

// Encode writes the report as indented JSON.
func (r *Report) Encode() ([]byte, error) {
	encoded, err := json.MarshalIndent(r, "", "  ")
	return append(encoded, '\n'), err
}

// Decode reads a report of this or an earlier version.
func Decode(encoded []byte) (*Report, error) {
	var r Report
	err := json.Unmarshal(encoded, &r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("the report has version %d, and this release reads up to %d; use a newer loam",
			r.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("this is no run report: %w", err)
	case r.Version < 1:
		return nil, errors.New("this is no run report: it has no version")
	default:
		return &r, nil
	}
}
