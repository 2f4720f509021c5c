package workspace_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/workspace"
)

const siteOfTwoRoles = `
hierarchy { paths = ["nodes/${loam.node}.yaml", "common.yaml"] }
variable "port" { default = 80 }
resource "terraform_data" "port" { input = var.port }
node "web*" {
  include "role" { source = "./role" }
  resource "terraform_data" "kind" { input = "web" }
}
node "db*" {
  resource "terraform_data" "kind" { input = "db" }
}
node "default" {}
`

// editions are the texts that each file of an environment may have. An empty one removes the file.
var editions = map[string][]string{
	"site.loam": {siteOfTwoRoles, strings.ReplaceAll(siteOfTwoRoles, "db*", "*1"), `variable "port" { default = 1 }`},
	"calls.loam": {"", `
module "a" {
  source = "./role"
  size   = 1
}
module "b" {
  source = "./role"
  count  = loam.facts.rack
  size   = loam.facts.rack
}`},
	"base.loam": {
		`resource "terraform_data" "base" { input = "fixed" }`,
		`resource "terraform_data" "base" { input = "other" }`,
		`resource "terraform_data" "base" { input = [for at in [1, 2] : at > loam.facts.rack ? [] : [loam.node]] }`,
		`resource "terraform_data" "base" { input = file("motd.txt") }`,
		`resource "terraform_data" "base" { input = templatefile("motd.txt", { node = loam.node }) }`,
		`resource "terraform_data" "base" { input = ["a", "b"][loam.facts.rack] }`,
		`resource "terraform_data" "base" { input = ["a"][1] }`,
		`resource "terraform_data" "base" { unknown = 1 }`,
	},
	"base_override.loam": {"", "", `resource "terraform_data" "base" { triggers_replace = loam.node }`},
	"more.tf.json":       {"", `{"resource": {"terraform_data": {"json": {"input": "${loam.node}"}}}}`},
	"select.loam": {"", `
select "terraform_data" "all" {
  where   = loam.facts.rack > 0
  realize = true
  override { triggers_replace = "picked" }
}`},
	"role/main.loam": {`
variable "size" { default = 0 }
resource "terraform_data" "size" { input = var.size }
resource "terraform_data" "spare" {
  input = "spare"
  lifecycle { virtual = true }
}`, `
variable "size" { default = 9 }
resource "terraform_data" "size" { input = sensitive(var.size) }`},
	"common.yaml":     {"", "port: 8080\nrole::size: 3\n"},
	"nodes/web1.yaml": {"", "port: 443\nrole::size: 4\n"},
	"motd.txt":        {"Welcome", "This is ${node}"},
}

// catalogText is the node's catalog, and all that was said about it.
func catalogText(t *testing.T, options workspace.Options, node string, rack int) string {
	t.Helper()
	options.Name = node
	options.Node = node
	options.Machine.Facts = func() (cty.Value, error) {
		return cty.ObjectVal(map[string]cty.Value{"rack": cty.NumberIntVal(int64(rack))}), nil
	}
	w, diags := workspace.Open(t.Context(), options)
	if diags.HasErrors() {
		return diags.Error()
	}
	defer w.Close()
	compiled, diags := w.Compile(t.Context(), workspace.CompileOptions{Confined: true})
	var lines []string
	for _, diag := range diags {
		lines = append(lines, diag.Error())
	}
	slices.Sort(lines)
	if !diags.HasErrors() {
		encoded, err := compiled.Encode()
		lines = append(lines, string(encoded), fmt.Sprint(err))
	}
	return strings.Join(lines, "\n")
}

func TestSharingWhatIsParsedChangesNoCatalog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	alone := optionsFor(t, dir)
	sharing := alone
	sharing.Parsed = &config.Cache{}
	names := slices.Sorted(maps.Keys(editions))
	nodes := []string{"web1", "web2", "db1", "mail"}
	var catalogs int
	rapid.Check(t, func(r *rapid.T) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			require.NoError(r, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(r, os.RemoveAll(path))
			if text := rapid.SampledFrom(editions[name]).Draw(r, name); text != "" {
				require.NoError(r, os.WriteFile(path, []byte(text), 0o600))
			}
		}
		racks := rapid.SliceOfN(rapid.IntRange(0, 2), len(nodes), len(nodes)).Draw(r, "racks")
		got := make([]string, len(nodes))
		var group sync.WaitGroup
		for at, node := range nodes {
			group.Go(func() { got[at] = catalogText(t, sharing, node, racks[at]) })
		}
		group.Wait()
		for at, node := range nodes {
			require.Equal(r, catalogText(t, alone, node, racks[at]), got[at], node)
			catalogs += strings.Count(got[at], `"catalog_version"`)
		}
	})
	require.Positive(t, catalogs, "every environment had errors")
}
