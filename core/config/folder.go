package config

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/source"
)

// storage holds configuration files: the disk, or the snapshot in a saved plan.
type storage interface {
	// list returns the names of the files in a folder.
	list(dir string) ([]string, error)
	read(path string) ([]byte, error)
}

// disk is the files below a folder, or below the working directory where that is empty.
type disk string

func (d disk) resolve(name string) string {
	if name == "" {
		return "" // which names nothing, and not the folder
	}
	return source.Within(string(d), name)
}

func (d disk) list(dir string) ([]string, error) {
	entries, err := os.ReadDir(d.resolve(dir))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (d disk) read(path string) ([]byte, error) { return source.Read(d.resolve(path)) }

// parse returns nil only for a file that cannot be read. Diagnostics name the file as it is named here.
func (d disk) parse(name string) (*hcl.File, hcl.Diagnostics) {
	raw, err := d.read(name)
	if err != nil {
		return nil, source.Unreadable(name, err)
	}
	return source.Parse(name, raw)
}

// dialects are the extensions of configuration files. Among files of one name and syntax, the first hides the rest.
var dialects = []string{".loam", ".tofu", ".tf"}

type fileName struct{ stem, dialect, syntax string }

func splitName(name string) fileName {
	bare := strings.TrimSuffix(name, ".json")
	dialect := path.Ext(bare)
	return fileName{stem: strings.TrimSuffix(bare, dialect), dialect: dialect, syntax: name[len(bare):]}
}

func (n fileName) isOverride() bool {
	return n.stem == "override" || strings.HasSuffix(n.stem, "_override")
}

// configurationFiles picks the files that count, and sorts them.
func configurationFiles(names []string) []string {
	present := make(map[fileName]bool, len(names))
	for _, name := range names {
		present[splitName(name)] = true
	}
	var picked []string
	for _, name := range names {
		parts := splitName(name)
		first := slices.IndexFunc(dialects, func(dialect string) bool {
			return present[fileName{parts.stem, dialect, parts.syntax}]
		})
		if first >= 0 && dialects[first] == parts.dialect && !strings.HasPrefix(name, ".") {
			picked = append(picked, name)
		}
	}
	slices.Sort(picked)
	return picked
}

// folder is the outcome of reading one module.
type folder struct {
	module *Module
	files  map[string]*hcl.File
	diags  hcl.Diagnostics
	err    error // of listing it
}

func (f *folder) sound() bool { return f.err == nil && !f.diags.HasErrors() }

// parsers bounds the open files and the scanners' memory across all folders.
var parsers = make(chan struct{}, runtime.GOMAXPROCS(0))

// readFolder has a chooser, and may read query files, only for the root module.
func readFolder(storage storage, cache *Cache, dir string, choose nodeChooser, withQueries bool) *folder {
	result := &folder{module: newModule(dir), files: map[string]*hcl.File{}}
	parsers <- struct{}{}
	names, err := storage.list(dir)
	<-parsers
	result.err = err
	if err != nil {
		return result
	}
	var queries []string
	if withQueries {
		queries = queryFiles(names)
	}
	result.module.hasQueries = len(queries) > 0
	names = append(configurationFiles(names), queries...)
	files := make([]file, len(names))
	var group sync.WaitGroup
	for at, name := range names {
		parsers <- struct{}{}
		group.Go(func() {
			files[at] = readFile(storage, cache, path.Join(dir, name))
			<-parsers
		})
	}
	group.Wait()
	for _, file := range files {
		result.module.Files = append(result.module.Files, file.name)
		if file.syntax != nil {
			result.files[file.name] = file.syntax
		}
	}
	result.module, result.diags = decodeModule(result.module, files, choose, cache)
	return result
}

// file is a configuration file, cut into its top-level blocks.
type file struct {
	name     string
	syntax   *hcl.File
	override bool
	blocks   hcl.Blocks
	diags    hcl.Diagnostics
}

var fileSchema = bodySchema("", "terraform", "language", "locals", "moved", "removed", "import", "hierarchy",
	"node name", "include name", "select type name",
	"provider name", "variable name", "output name", "module name", "check name",
	"resource type name", "data type name", "ephemeral type name", "action type name")

func readFile(storage storage, cache *Cache, name string) file {
	result := file{name: name, override: splitName(path.Base(name)).isOverride()}
	raw, err := storage.read(name)
	if err != nil {
		result.diags = source.Unreadable(name, err)
		return result
	}
	result.syntax, result.diags = cache.parseFile(name, raw)
	if !result.diags.HasErrors() {
		allowed := fileSchema
		if isQueryFile(name) {
			allowed = querySchema
		}
		content, diags := result.syntax.Body.Content(allowed)
		result.blocks = content.Blocks
		result.diags = append(result.diags, diags...)
	}
	return result
}
