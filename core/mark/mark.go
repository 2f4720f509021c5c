// Package mark defines the marks that travel with values through expressions.
package mark

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/schema/quick"
)

// Mark is a cty value mark.
type Mark string

const (
	// Sensitive values are stored, but never shown.
	Sensitive Mark = "sensitive"
	// Ephemeral values are never stored.
	Ephemeral Mark = "ephemeral"
)

// Within reports whether the value or any part of it has the mark.
func (m Mark) Within(value cty.Value) bool { return value.HasMarkDeep(m) }

// Split removes every mark from the value and returns the places that had this one.
func (m Mark) Split(value cty.Value) (cty.Value, []cty.Path) {
	if !quick.Marked(value) {
		return value, nil
	}
	bare, marked := value.UnmarkDeepWithPaths()
	var paths []cty.Path
	for _, place := range marked {
		if _, ok := place.Marks[m]; ok {
			paths = append(paths, place.Path)
		}
	}
	return bare, paths
}

// At puts the mark on each of the places that exists in the value.
func (m Mark) At(value cty.Value, paths []cty.Path) cty.Value {
	if len(paths) == 0 {
		return value
	}
	root := &places{}
	for _, path := range paths {
		root.add(path)
	}
	return root.mark(value, m)
}
