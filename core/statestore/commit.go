package statestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/backend"
	"github.com/loam/loam/backend/encryption"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/state"
)

// Commit stores the state that an apply or an import arrived at, unless nothing has changed. If the store refuses it,
// the state goes to a recovery file, and the error says how to go on.
func (l *Ledger) Commit(ctx context.Context, st *state.State) hcl.Diagnostics {
	l.stopRecording()
	next := st.Clone()
	next.Inherit(l.current)
	next.Lineage = l.lineage()
	next.Serial = max(l.base().Serial, l.current.Serial, l.triedSerial) + 1
	if l.isUnchanged(next) {
		l.removeJournals(ctx)
		return l.sealLeftovers(ctx)
	}
	diags, err := l.advance(ctx, next)
	if err != nil {
		return l.rescue(next, err)
	}
	return diags.Extend(l.sealLeftovers(ctx))
}

// Replace stores an edited copy of the state that Read returned.
func (l *Ledger) Replace(ctx context.Context, st *state.State) hcl.Diagnostics {
	l.stopRecording()
	next := st.Clone()
	next.Lineage = l.lineage()
	next.Serial = 0
	return l.Overwrite(ctx, next)
}

// Overwrite stores a state from elsewhere. It keeps its lineage, and within one lineage the serial only rises.
func (l *Ledger) Overwrite(ctx context.Context, st *state.State) hcl.Diagnostics {
	l.stopRecording()
	next := st.Clone()
	next.Lineage = cmp.Or(next.Lineage, l.lineage())
	if next.Lineage == l.current.Lineage {
		if next.Serial <= l.current.Serial && l.isUnchanged(next) {
			return nil
		}
		next.Serial = max(next.Serial, l.current.Serial+1)
	}
	next.Serial = max(next.Serial, 1)
	l.moves = movesOfEdit(l.current, next)
	diags, err := l.advance(ctx, next)
	if err != nil {
		return diagnostic.Error("Failed to save state", "The state at %s cannot be written: %s.", l, err)
	}
	return diags
}

func (l *Ledger) lineage() string {
	return cmp.Or(l.base().Lineage, l.current.Lineage, l.recorder.header.Lineage, l.newLineage)
}

// isUnchanged is false after any journal record, so that a saved plan cannot be applied twice.
func (l *Ledger) isUnchanged(next *state.State) bool {
	if l.stored.state == nil || l.stored.outdated || l.redirected() {
		return false
	}
	return l.pending == 0 && !l.recorder.hasRecords() && state.SameContent(l.stored.state, next)
}

// advance makes next the current state, and ends this run's journal.
func (l *Ledger) advance(ctx context.Context, next *state.State) (hcl.Diagnostics, error) {
	if l.recorder.offset > 0 && !slices.Contains(l.logs, l.recorder.run) {
		l.logs = append(l.logs, l.recorder.run)
	}
	diags, err := l.persist(context.WithoutCancel(ctx), next, l.author())
	l.recorder.requests.Wait()
	l.recorder.resolveAll(l.cannotRecord(err))
	if err == nil {
		l.current = next
		l.recorder = recorder{}
		diags = diags.Extend(l.refusalNotice())
	}
	return diags, err
}

// persist writes a snapshot that includes every known journal, removes those, and extends the history.
func (l *Ledger) persist(ctx context.Context, next *state.State, author state.Author) (hcl.Diagnostics, error) {
	closer := l.closingLog()
	told := l.stored.state != nil && l.stored.state.Origin != nil && l.stored.state.Origin.RecordsRefused
	next.WrittenBy = state.Writer
	next.Origin = &state.Origin{Author: author, Journals: slices.Clone(l.logs)}
	next.Origin.RecordsRefused = told || l.isRefused()
	before := l.stored
	unsealed := l.retireCipher(ctx)
	update := l.newHistoryUpdate()
	var plain, sealed []byte
	var err error
	l.together(
		func() { plain, sealed, err = encode(next, l.options.Cipher) },
		func() { closer.announce(ctx, next) },
		func() { l.prepareWrite(ctx) },
		func() { update.list(ctx) },
	)
	if err != nil {
		closer.withdraw(ctx)
		return nil, err
	}
	update.compress(before, next, plain, l.moves)
	l.triedSerial = next.Serial
	var version backend.Version
	writes := []func(){func() { version, err = l.store.Write(ctx, sealed, before.version) }}
	if l.concurrent != nil && l.concurrent.HoldsLock() {
		writes = append(writes, func() { _ = update.writeContents(ctx) }) // update.write tries again
	}
	l.together(writes...)
	if errors.Is(err, backend.ErrConflict) {
		closer.withdraw(ctx)
	}
	if err != nil {
		return nil, err
	}
	l.noticeDue = l.noticeDue || l.isRefused() && !told
	l.stored = snapshot{state: next, version: version}
	l.pending = 0
	l.moves = nil
	l.together(
		func() { l.removeJournals(ctx) },
		func() { err = unlessRefused(update.write(ctx)) },
	)
	err = errors.Join(unsealed, err)
	if err != nil {
		return diagnostic.Warning("Cannot keep the state's history",
			"The state is saved, but its history at %s is not up to date: %s.", l, err), nil
	}
	return nil, nil
}

func (l *Ledger) prepareWrite(ctx context.Context) {
	if preparer, ok := l.bare.(backend.WritePreparer); ok {
		preparer.PrepareWrite(ctx)
	}
}

// unlessRefused drops the error of a role that may not keep side records, or may not delete them.
func unlessRefused(err error) error {
	if errors.Is(err, backend.ErrNoShelf) {
		return nil
	}
	return err
}

// isRefused reports whether the store keeps this run from the side records.
func (l *Ledger) isRefused() bool { return l.refusal != nil }

// refusalNotice is given once for a state, which remembers it.
func (l *Ledger) refusalNotice() hcl.Diagnostics {
	if !l.noticeDue {
		return nil
	}
	l.noticeDue = false
	return diagnostic.Warning("No journal or history beside the state", "At %s, %s.\n\n"+
		"So an apply writes the whole state at each step, no history is kept, and the journal of a killed run with "+
		"wider permissions is not seen. To fix this, allow this role to read, write, list and delete the "+
		"journal and the history. The manual (docs/backends.md) names the permissions for each backend. "+
		"This notice is not repeated.", l, l.refusal)
}

func encode(st *state.State, cipher encryption.Cipher) (plain, sealed []byte, err error) {
	plain, err = state.Encode(st)
	if err == nil {
		sealed, err = cipher.SealLabelled(plain, encryption.Label{Serial: st.Serial, Lineage: st.Lineage})
	}
	return plain, sealed, err
}

// rescue saves a state that the store refused.
func (l *Ledger) rescue(next *state.State, cause error) hcl.Diagnostics {
	next = next.Clone() // the history may still be reading it
	next.Serial++       // it must count as newer than the snapshot with this run's journal
	_, sealed, err := encode(next, l.options.Cipher)
	path := ""
	if err == nil {
		path, err = l.writeRecoveryFile("errored", sealed)
	}
	const summary = "Failed to save state"
	if err != nil {
		var changes []string
		for _, write := range state.Diff(l.current, next) {
			if write.Object != nil {
				changes = append(changes, write.Addr.String()+identify(write.Object))
			}
		}
		return diagnostic.Error(summary, "The state at %s cannot be written: %s. Nor can a recovery file: %s.\n\n"+
			"The store keeps all that was recorded before it failed, "+
			"and the next plan names the operations that were in flight. "+
			"This run created or changed:%s", l, cause, err, list(changes))
	}
	cure := fmt.Sprintf("Once the store works again, and before any other apply, run:\n  loam state push %s", path)
	if errors.Is(cause, backend.ErrConflict) || errors.Is(cause, backend.ErrLockLost) {
		cure = fmt.Sprintf("Another run has had the state since. "+
			"To see what the stored state lacks, run:\n  loam state diff current %s", path)
	}
	return diagnostic.Error(summary,
		"The state at %s cannot be written: %s.\n\nThe result of this run is saved in %s. %s", l, cause, path, cure)
}

// writeRecoveryFile never replaces an earlier one, and falls back on the folder for temporary files.
func (l *Ledger) writeRecoveryFile(name string, data []byte) (string, error) {
	dir := cmp.Or(l.options.Settings.Stores.orZero().Dir, ".")
	var err error
	for _, create := range []func() (*os.File, error){
		func() (*os.File, error) {
			return os.OpenFile(filepath.Join(dir, name+".tfstate"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		},
		func() (*os.File, error) { return os.CreateTemp(dir, name+"-*.tfstate") },
		func() (*os.File, error) { return os.CreateTemp("", name+"-*.tfstate") },
	} {
		var file *os.File
		file, err = create()
		if err != nil {
			continue
		}
		_, err = file.Write(data)
		err = errors.Join(err, file.Sync(), file.Close())
		if err == nil {
			return filepath.Clean(file.Name()), nil
		}
		_ = os.Remove(file.Name())
	}
	return "", err
}

// Vacate leaves an empty document. The backup file and the history keep what was there.
func (l *Ledger) Vacate(ctx context.Context) hcl.Diagnostics {
	l.flush()
	if l.pending > 0 {
		if diags := l.Replace(ctx, l.current); diags.HasErrors() {
			return diags
		}
	}
	if _, err := l.store.Write(ctx, nil, l.stored.version); err != nil {
		return diagnostic.Warning("Cannot empty the previous state",
			"The copy is complete, so remove %s by hand: %s.", l, err)
	}
	return nil
}
