package workspace_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/loam/loam/core"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/core/workspace"
	"github.com/loam/loam/providers"
	"github.com/loam/loam/testdata/seeded"
)

// mirrorVariable names a folder with the kit provider. A test that runs this program again hands it down.
const mirrorVariable = "LOAM_TEST_MIRROR"

const requireKit = `
-- providers.tf --
terraform {
  required_providers {
    kit = { source = "example.com/test/kit" }
  }
}
`

// TestMain does what a program that embeds loam does: it serves the host provider when it is started as that.
func TestMain(m *testing.M) {
	if providers.Serve(os.Args[1:]) {
		return
	}
	if runtime.GOOS == "windows" { // the provisioners of these tests are shell lines
		return
	}
	if os.Getenv(mirrorVariable) == "" {
		mirror, err := os.MkdirTemp("", "mirror")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(mirror)
		buildKit(mirror)
	}
	seeded.Checks(100)
	m.Run()
}

func buildKit(mirror string) {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	binary := filepath.Join(mirror, "example.com/test/kit/1.0.0", platform, "terraform-provider-kit_v1.0.0")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "../../testdata/providers/kit")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Errorf("building the kit provider: %w\n%s", err, output))
	}
	if err := os.Setenv(mirrorVariable, mirror); err != nil {
		panic(err)
	}
}

// folder writes the files of a txtar text into a new folder, which has the mirror as a link.
func folder(t *testing.T, files string) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(parent, "root")
	require.NoError(t, txtar.Write(txtar.Parse([]byte(files)), dir))
	require.NoError(t, os.Symlink(os.Getenv(mirrorVariable), filepath.Join(dir, "mirror")))
	return dir
}

func readFile(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

func optionsFor(t *testing.T, dir string, variables ...string) workspace.Options {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return workspace.Options{
		Dir:       dir,
		Env:       append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(dir)}, variables...),
		Providers: providers.Bundled(self),
	}
}

func open(t *testing.T, options workspace.Options) *workspace.Workspace {
	t.Helper()
	w, diags := workspace.Open(t.Context(), options)
	requireOK(t, diags)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

// initialize installs from the folder's mirror, so that no registry is asked.
func initialize(t *testing.T, w *workspace.Workspace) *workspace.Workspace {
	t.Helper()
	requireOK(t, w.Init(t.Context(), workspace.InitOptions{PluginDirs: []string{"mirror"}}))
	return w
}

func makePlan(t *testing.T, w *workspace.Workspace) *plan.Plan {
	t.Helper()
	planned, diags := w.Plan(t.Context(), core.PlanOptions{})
	requireOK(t, diags)
	return planned
}

func apply(t *testing.T, w *workspace.Workspace, planned *plan.Plan) *state.State {
	t.Helper()
	result, diags := w.Apply(t.Context(), planned)
	requireOK(t, diags)
	return result
}

func addresses(stored *state.State) []string {
	var names []string
	for _, address := range stored.Addresses() {
		names = append(names, address.String())
	}
	return names
}

func requireOK(t *testing.T, diags hcl.Diagnostics) {
	t.Helper()
	require.Empty(t, diags.Errs())
}

func requireRefused(t *testing.T, summary string, diags hcl.Diagnostics) {
	t.Helper()
	require.NotEmpty(t, diags.Errs())
	require.ErrorContains(t, diags.Errs()[0], summary)
}
