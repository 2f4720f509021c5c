package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/backend"
	"github.com/loam/loam/backend/encryption"
	"github.com/loam/loam/backend/local"
	"github.com/loam/loam/core"
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/environ"
	"github.com/loam/loam/core/modules"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/core/timing"
	"github.com/loam/loam/plugin"
)

// Options say what a Workspace works on. Every field may be left out.
type Options struct {
	// Dir is the root module's folder, and the start of all relative paths. Where it is empty, they stay relative to
	// the working directory.
	Dir string
	// Env is all the variables that count, for loam, the providers and the provisioners. Most programs give
	// os.Environ().
	Env    environ.Env
	Source Source
	// Backends are the stores beside the local one, such as all.Backends().
	Backends backend.Table
	// KeyProviders are those beside pbkdf2 and external, such as all.KeyProviders().
	KeyProviders encryption.Table
	// Providers are those that need no package, such as providers.Bundled(loamPath).
	Providers Providers
	// FetchS3 gets the modules whose source is in S3, such as Fetch of core/modules/s3. Without it they are refused.
	FetchS3 modules.Fetcher
	// FetchGCS does the same for Google Cloud Storage, such as Fetch of core/modules/gcs.
	FetchGCS modules.Fetcher
	// JSONState gives a state in the form of "show -json", which HCP Terraform keeps beside the state of an apply.
	JSONState func(*state.State, plan.Schemas) ([]byte, error)
	Observer  core.Observer
	Hooks     Hooks
	Timings   *timing.Recorder

	// Name is the workspace, where it is not to be that of TF_WORKSPACE or the selected one.
	Name string
	// Variables are -var and -var-file, in order. They outrank TF_VAR_ and the files that are read by themselves.
	Variables []config.VariableFlag
	// Parallelism, if set, bounds all provider operations that run at once.
	Parallelism int
	// DataDir, if set, takes the place of TF_DATA_DIR and of .terraform.
	DataDir string
	// Cwd is path.cwd, where that is not Dir.
	Cwd string

	// Machine gives loam.node and loam.facts. By default the node is the host's name, and there are no facts.
	Machine config.Machine
	// Node, if set, is the node to act as.
	Node string

	// Backend, if it has a type, keeps the state, whatever the configuration says.
	Backend Backend
	// StateFiles are -state, -state-out and -backup. They count only for the local backend.
	StateFiles  local.Overrides
	SkipLock    bool
	LockTimeout time.Duration

	// Processes, if set, are shared with other workspaces, and the caller closes them.
	Processes *Processes
	// Shared, if set, joins the workspaces of several directories, and the caller closes it.
	Shared *Shared
	// PlannedOutputs, if set, is asked before terraform_remote_state reads the state at a Survey's Place. It may answer
	// with the outputs that a plan will leave there. If some are unknown, the data source is read again by the apply.
	PlannedOutputs func(place string) (_ map[string]state.Output, isPlanned bool)
	// Parsed, if set, is shared with other workspaces, so that a module is decoded once for each change of it.
	Parsed *config.Cache
	// FindProviders, if set, replaces the search for installed and bundled providers. Its keys are canonical.
	FindProviders func(*config.Config) (map[addr.Provider]plugin.Source, error)

	Release   string // of the program, for saved plans
	UserAgent string
	Log       hclog.Logger
}

// Backend is the type of a backend with its arguments, as an object.
type Backend struct {
	Type      string
	Arguments cty.Value
}

// Hooks let a program follow the work and answer questions. Each may be nil.
type Hooks struct {
	// Progress hears of each step of an installation, from several goroutines.
	Progress func(message string)
	// Warnings takes those of the steps as they arise. They are then not returned.
	Warnings func(hcl.Diagnostics)
	// Files hears of the sources that diagnostics may point into.
	Files func(map[string]*hcl.File)
	// State hears of each state that is read or made, before anything is said about it.
	State func(*state.State)
	// RemoteSecret hears of each sensitive output that terraform_remote_state reads, and hands on without its mark.
	RemoteSecret func(cty.Value)
	// LockWait is called when the wait for another run's lock begins.
	LockWait func()
	// Undone is core.ApplyOptions.Undone.
	Undone func(object addr.Object, blocker string)
	// AskVariable gives the text for a variable that is required and not set. Without it that is an error.
	AskVariable func(*config.Variable) (string, error)
}

func (o Options) withDefaults() (_ Options, err error) {
	if o.Dir != "" {
		if o.Dir, err = realFolder(o.Dir); err != nil {
			return o, err
		}
	}
	if o.Cwd == "" {
		if o.Cwd, err = filepath.Abs(o.Dir); err != nil {
			return o, err
		}
	}
	o.Env = append(environ.Env{}, o.Env...) // below here, nil stands for the environment of the process
	o.UserAgent = cmp.Or(o.UserAgent, "loam")
	if o.Log == nil {
		o.Log = hclog.NewNullLogger()
	}
	o.Machine = o.machine()
	return o, nil
}

// realFolder is the absolute path without links. So a link that is switched meanwhile cannot mix two folders, and ".."
// leads where it does for the system.
func realFolder(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		here, err := filepath.Abs("")
		if err != nil {
			return "", err
		}
		dir = environ.Resolve(here, dir)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is a file", dir)
	}
	return dir, err
}

func (o Options) check() hcl.Diagnostics {
	switch {
	case o.Parallelism < 0:
		return diagnostic.Error("Invalid options",
			"Parallelism is %d. Give at least 1, or 0 for the default.", o.Parallelism)
	case o.Source.kind == fromCatalog && o.Source.catalog == nil:
		return diagnostic.Error("Invalid options", "The source is a nil catalog. Give one that is compiled or decoded.")
	default:
		return nil
	}
}

func (o Options) machine() config.Machine {
	machine := o.Machine
	if o.Node != "" {
		machine.Name = func() string { return o.Node }
	}
	if machine.Name == nil {
		machine.Name = func() string {
			name, _ := os.Hostname()
			return cmp.Or(name, "localhost")
		}
	}
	if machine.Facts == nil {
		machine.Facts = func() (cty.Value, error) { return cty.NilVal, errors.New("this program gathers no facts") }
	}
	return machine
}

// DataDirOrDefault is DataDir, or else TF_DATA_DIR, or else .terraform. It may be relative to Dir.
func (o Options) DataDirOrDefault() string {
	return cmp.Or(o.DataDir, o.Env.Get("TF_DATA_DIR"), ".terraform")
}
