package statestore

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/loam/loam/backend"
	"github.com/loam/loam/core/state"
)

// historyUpdate adds a snapshot to the history, after the snapshot before if that came from another tool.
// Its methods do nothing on nil, for a run that keeps no history.
type historyUpdate struct {
	history

	compressing sync.WaitGroup
	versions    []version
	encodeErr   error

	found       listing
	listErr     error
	hasContents bool // they are stored
}

func (l *Ledger) newHistoryUpdate() *historyUpdate {
	u := &historyUpdate{history: l.history()}
	if u.shelf == nil || u.limit == 0 || l.isRefused() {
		return nil
	}
	return u
}

// compress prepares the versions in the background, while the store writes the snapshot.
func (u *historyUpdate) compress(before snapshot, next *state.State, plain []byte, moves []Renaming) {
	if u == nil {
		return
	}
	u.compressing.Go(func() {
		if before.plain != nil && !before.state.IsEmpty() {
			u.versions = append(u.versions, newVersion(before.state, before.plain))
		}
		own := newVersion(next, plain)
		own.Author = next.Origin.Author
		own.setChanges(compareWithMoves(cmp.Or(before.state, state.New()), next, moves))
		own.additions, u.encodeErr = next.Additions()
		u.versions = append(u.versions, own)
	})
}

func newVersion(st *state.State, plain []byte) version {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // the level is valid, and a buffer takes everything
	_, _ = writer.Write(plain)
	_ = writer.Close()
	entry := Entry{Lineage: st.Lineage, Serial: st.Serial, Objects: len(st.Objects)}
	return version{Entry: entry, compressed: compressed.Bytes()}
}

// list may come before the snapshot is written: a run that adds a version in between makes that write fail.
func (u *historyUpdate) list(ctx context.Context) {
	if u != nil {
		u.found, u.listErr = u.history.list(ctx)
	}
}

// writeContents follows list. Contents count for nothing until write adds their entries, so a run that holds the lock
// can send them beside the snapshot. Without the lock, they might replace those of the run that wins.
func (u *historyUpdate) writeContents(ctx context.Context) error {
	if u == nil || u.hasContents {
		return nil
	}
	if u.listErr != nil {
		u.list(ctx) // the store may have come back while the snapshot waited for it
	}
	u.compressing.Wait()
	if err := cmp.Or(u.encodeErr, u.listErr); err != nil {
		return err
	}
	number := slices.Max(append(u.found.all, 0))
	for at := range u.versions {
		number++
		u.versions[at].Number = number
	}
	u.versions = u.versions[max(0, len(u.versions)-u.limit):]
	err := u.putContents(ctx, u.versions...)
	u.hasContents = err == nil
	return err
}

// write follows list, and the write of the snapshot.
func (u *historyUpdate) write(ctx context.Context) error {
	if u == nil {
		return nil
	}
	if err := u.writeContents(ctx); err != nil {
		return err
	}
	complete := u.found.complete
	kept := complete[max(0, len(complete)-(u.limit-len(u.versions))):]
	old := slices.DeleteFunc(slices.Clone(u.found.all), func(n int) bool { return slices.Contains(kept, n) })
	putEntries := func() error { return u.putEntries(ctx, u.versions...) }
	trim := func() error { return u.trim(ctx, old) }
	if len(kept) > 0 {
		return u.all(putEntries, trim)
	}
	// The latest version holds what another tool would drop, so it stays until the next one counts.
	if err := putEntries(); err != nil {
		return err
	}
	return trim()
}

func (u *historyUpdate) trim(ctx context.Context, numbers []int) error {
	if remover, ok := u.shelf.(backend.RecordRemover); ok {
		var entries, contents []string
		for _, number := range numbers {
			for _, name := range u.found.records[number] {
				if name == entryName(number) {
					entries = append(entries, name)
				} else {
					contents = append(contents, name)
				}
			}
		}
		return remover.RemoveRecords(ctx, append(entries, contents...))
	}
	for _, number := range numbers {
		// A role that may not delete would otherwise ask for every version that there ever was.
		if err := u.remove(ctx, number); err != nil {
			return err
		}
	}
	return nil
}

func entryName(number int) string { return versionFolder(number) + "/entry" }

// all runs independent requests. A refusal does not hide another error.
func (h history) all(requests ...func() error) error {
	failures := make([]error, len(requests))
	calls := make([]func(), len(requests))
	for at, request := range requests {
		calls[at] = func() { failures[at] = request() }
	}
	h.together(calls...)
	for _, err := range failures {
		if err != nil && !errors.Is(err, backend.ErrNoShelf) {
			return err
		}
	}
	return cmp.Or(failures...)
}

func (h history) put(ctx context.Context, v version) error {
	if err := h.putContents(ctx, v); err != nil {
		return err
	}
	return h.putEntries(ctx, v)
}

func (h history) putContents(ctx context.Context, versions ...version) error {
	var requests []func() error
	for _, v := range versions {
		for part, data := range map[string][]byte{"state": v.compressed, "added": v.additions} {
			if data == nil {
				continue
			}
			requests = append(requests, func() error {
				sealed, err := h.cipher.Seal(data)
				if err != nil {
					return err
				}
				return backend.PutParts(ctx, h.shelf, versionFolder(v.Number)+"/"+part, 0, sealed)
			})
		}
	}
	return h.all(requests...)
}

func (h history) putEntries(ctx context.Context, versions ...version) error {
	var requests []func() error
	for _, v := range versions {
		v.Version = historyVersion
		v.Additions = v.additions != nil
		requests = append(requests, func() error {
			data, err := json.Marshal(v.Entry)
			if err != nil {
				return err
			}
			sealed, err := h.cipher.Seal(data)
			if err != nil {
				return err
			}
			return h.shelf.Put(ctx, entryName(v.Number), sealed)
		})
	}
	return h.all(requests...)
}

func (h history) remove(ctx context.Context, number int) error {
	if err := h.shelf.Remove(ctx, entryName(number)); err != nil {
		return err
	}
	return h.shelf.Remove(ctx, versionFolder(number))
}
