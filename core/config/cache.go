package config

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/hierarchy"
	"github.com/loam/loam/core/source"
)

// Cache lets many loads share their parsed files and decoded modules. The zero value is empty. It is safe for
// concurrent use.
type Cache struct {
	files   source.Cache[*hcl.File]
	modules source.Cache[*Module]
	data    source.Cache[hierarchy.Level]
}

// parseFile also works on a nil Cache, as the other methods do.
func (c *Cache) parseFile(name string, raw []byte) (*hcl.File, hcl.Diagnostics) {
	if c == nil {
		return source.Parse(name, raw)
	}
	return c.files.Parse(name, raw, source.Parse)
}

func (c *Cache) parseData(name string, raw []byte) (hierarchy.Level, hcl.Diagnostics) {
	if c == nil {
		return hierarchy.Parse(name, raw)
	}
	return c.data.Parse(name, raw, hierarchy.Parse)
}

// decodeModule calls decode, unless that has succeeded for the same files and the same node block among them.
func (c *Cache) decodeModule(
	dir string, files []file, node hcl.Range, decode func() (*Module, hcl.Diagnostics),
) (*Module, hcl.Diagnostics) {
	if c == nil {
		return decode()
	}
	content := fmt.Appendf(nil, "%q", node)
	for _, file := range files {
		content = fmt.Appendf(content, "%q %d %s", file.name, len(file.syntax.Bytes), file.syntax.Bytes)
	}
	return c.modules.Parse(dir, content, func(string, []byte) (*Module, hcl.Diagnostics) { return decode() })
}
