package command

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/loam/loam/testdata/seeded"
)

// hostRound is what happens to a tree from outside, and the configuration that is applied next.
type hostRound struct {
	drift     []hostDrift
	resources []string
}

// hostDrift puts something at a path, in place of whatever is there.
type hostDrift struct {
	path, kind string
	bytes      string // of a file, after a mark that tells it from all others
	mode       fs.FileMode
}

const foreignMark = "foreign "

var (
	// In 2, 58, 91, 114, 173 and 186, a resource leaves while another works on its file.
	hostSeeds = []int{
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 58, 91,
		100, 101, 102, 103, 104, 105, 106, 114, 173, 186,
		200, 201, 202, 203, 204, 205,
	}

	hostPaths = []string{"/a", "/b", "/c", "/d", "/d/a", "/d/b", "/d/e", "/d/e/a"}
	oddBytes  = []string{"\n", "", "\r\n", "caf\xe9\n", "\x00\xff", "e\u0301\n", strings.Repeat("long\n", 1<<18)}

	// Each has a place for its name and its path.
	hostResources = []string{
		`resource "host_file" %q {|path = %q|content = "managed"|}`,
		`resource "host_file" %q {|path = %q|content = "secret"|mode = "0600"|}`,
		`resource "host_file" %q {|path = %q|content = "seed"|mode = "0644"|lifecycle { ignore_changes = [content] }|}`,
		`resource "host_file" %q {|path = %q|content = "seed"|mode = "0640"|lifecycle { ignore_changes = [content] }|}`,
		`resource "host_file" %q {|path = %q|mode = "0664"|}`,
		`resource "host_file" %q {|path = %q|ensure = "link"|target = "/target"|}`,
		`resource "host_file" %q {|path = %q|ensure = "absent"|recurse = true|}`,
		`resource "host_file_line" %q {|path = %q|line = "key = 1"|match = "^key"|}`,
		`resource "host_concat" %q {|path = %q|}|resource "host_fragment" %[1]q {|target = %[2]q|content = "part"|}`,
	}
	hostFolders = []string{
		`resource "host_file" %q {|path = %q|ensure = "directory"|}`,
		`resource "host_file" %q {|path = %q|ensure = "directory"|purge = true|}`,
		`resource "host_file" %q {|path = %q|ensure = "directory"|recurse = true|mode = "0640"|}`,
		`resource "host_file" %q {|path = %q|ensure = "directory"|recurse = true|purge = true|source = "source"|}`,
	}
)

// laterForms join the others from this seed on, so that the earlier seeds keep their meaning.
const laterForms = 100

// shuffledNames is the first seed in which a resource may have another path in each round.
const shuffledNames = 200

var (
	laterResources = []string{
		`resource "host_ini" %q {|path = %q|section = "s"|setting = "key"|value = 1|}`,
		`resource "host_sysctl" %[1]q {|path = %[2]q|name = "net.%[1]s"|value = 1|}`,
		`resource "host_archive" %q {|path = %q|source = "source/copy"|unpack = false|}`,
	}
	laterFolders = []string{
		`resource "host_archive" %q {|path = %q|source = "one.tar"|}`,
		`resource "host_archive" %q {|path = %q|source = "two.tar"|}`,
	}
	// These have no path, but find what drifts at /etc/cron.d/a and /etc/systemd/system/a.service.
	systemResources = []string{
		`resource "host_cron" "a" {|name = "a"|schedule = "@daily"|command = "true"|}`,
		`resource "host_cron" "a" {|name = "a"|schedule = "@daily"|command = "true"|mode = "0600"|}`,
		`resource "host_cron" "a" {|name = "a"|ensure = "absent"|}`,
		`resource "host_unit" "a" {|name = "a"|content = "[Unit]"|}`,
		`resource "host_unit" "a" {|name = "a"|content = "[Unit]"|lifecycle { ignore_changes = [content] }|}`,
		`resource "host_unit" "a" {|name = "a"|ensure = "absent"|}`,
	}
	systemPaths = []string{"/etc/cron.d/a", "/etc/systemd/system/a.service"}
)

func drawDrift(t *rapid.T, path string, kinds []string) hostDrift {
	return hostDrift{
		path:  path,
		kind:  rapid.SampledFrom(kinds).Draw(t, "kind"),
		bytes: rapid.SampledFrom(oddBytes).Draw(t, "bytes"),
		mode:  rapid.SampledFrom([]fs.FileMode{0o644, 0o600}).Draw(t, "mode"),
	}
}

func drawFirstRound(t *rapid.T) hostRound {
	return drawHostRound(t, hostPaths, hostResources, hostFolders)
}

func drawLaterRound(t *rapid.T) hostRound { return drawWithAllForms(t, hostPaths) }

func drawShuffledRound(t *rapid.T) hostRound {
	return drawWithAllForms(t, rapid.Permutation(hostPaths).Draw(t, "names"))
}

func drawWithAllForms(t *rapid.T, names []string) hostRound {
	fileForms, folderForms := slices.Concat(laterResources, hostResources), slices.Concat(laterFolders, hostFolders)
	round := drawHostRound(t, names, fileForms, folderForms)
	for _, path := range systemPaths {
		round.drift = append(round.drift, drawDrift(t, path, []string{"file", "link", "nothing"}))
	}
	form := rapid.SampledFrom(systemResources).Draw(t, "form")
	round.resources = append(round.resources, strings.ReplaceAll(form, "|", "\n"))
	return round
}

// writeTar packs files that hold their own names.
func writeTar(t *testing.T, path string, names ...string) {
	t.Helper()
	content := fstest.MapFS{}
	for _, name := range names {
		content[name] = &fstest.MapFile{Data: []byte(name), Mode: 0o644}
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	require.NoError(t, errors.Join(archive.AddFS(content), archive.Close()))
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

// drawHostRound has a name for the resource of each of hostPaths.
func drawHostRound(t *rapid.T, names, fileForms, folderForms []string) (round hostRound) {
	for at, path := range hostPaths {
		isFolder := path == "/d" || path == "/d/e"
		kinds, forms := []string{"file", "file", "file", "link", "folder", "nothing"}, fileForms
		if isFolder {
			kinds, forms = []string{"folder", "folder", "folder", "file"}, folderForms
		}
		if rapid.Bool().Draw(t, "drifts") {
			round.drift = append(round.drift, drawDrift(t, path, kinds))
		}
		if isFolder || rapid.Bool().Draw(t, "is managed") {
			form := strings.ReplaceAll(rapid.SampledFrom(forms).Draw(t, "form"), "|", "\n")
			name := strings.ReplaceAll(names[at], "/", "_")
			round.resources = append(round.resources, fmt.Sprintf(form, name, path))
		}
	}
	return round
}

// inflict does nothing where the folder of the path is missing.
func (d hostDrift) inflict(t *testing.T, root, mark string) {
	t.Helper()
	path := filepath.Join(root, d.path)
	if parent, err := os.Lstat(filepath.Dir(path)); err != nil || !parent.IsDir() {
		return
	}
	if present, err := os.Lstat(path); err != nil || !present.IsDir() || d.kind != "folder" {
		require.NoError(t, os.RemoveAll(path))
	}
	switch d.kind {
	case "folder":
		require.NoError(t, os.MkdirAll(path, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(path, "odd \xff"), []byte(mark+d.bytes), d.mode))
	case "link":
		target := "/linked " + strings.ReplaceAll(mark, "/", "_")
		require.NoError(t, os.WriteFile(root+target, []byte(mark+d.bytes), d.mode))
		require.NoError(t, os.Symlink(target, path))
	case "file":
		require.NoError(t, os.WriteFile(path, []byte(mark+d.bytes), d.mode))
	}
}

// foreignBytes has the contents and link targets below a folder that loam has not written, each with a place.
func foreignBytes(t *testing.T, folder string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(entry.Name(), "tfstate") {
			return err
		}
		content, err := os.Readlink(path)
		if err != nil {
			raw, errRead := os.ReadFile(path)
			require.NoError(t, errRead)
			content = string(raw)
		}
		assert.NotRegexp(t, `^\(\d+ bytes `, content[:min(len(content), 40)], path)
		if strings.Contains(content, foreignMark) {
			found[content] = path
		}
		return nil
	}))
	return found
}

// Whatever a run does to a tree, the bytes that loam did not write are on the disk or in the backups afterwards.
// And a run that succeeds leaves nothing to do.
func TestHostRunsLoseNothingAndConverge(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the trees have names that only Linux takes")
	}
	for _, seed := range hostSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			root := filepath.Join(dir, "root")
			require.NoError(t, os.Mkdir(root, 0o755))
			require.NoError(t, os.Mkdir(filepath.Join(dir, "source"), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "source", "copy"), []byte("copied"), 0o644))
			loam := func(args ...string) (string, error) {
				cmd := exec.Command("loam", args...)
				cmd.Dir = dir
				cmd.Env = append(os.Environ(), "HOME="+dir, "NO_COLOR=1", "LOAM_HOST_ROOT="+root)
				output, err := cmd.CombinedOutput()
				return string(output[max(0, len(output)-6000):]), err
			}

			draw := drawFirstRound
			if seed >= laterForms {
				draw = drawLaterRound
				writeTar(t, filepath.Join(dir, "one.tar"), "a", "b", "f/g")
				writeTar(t, filepath.Join(dir, "two.tar"), "a", "f", "h")
				for _, path := range systemPaths {
					require.NoError(t, os.MkdirAll(filepath.Dir(root+path), 0o755))
				}
			}
			if seed >= shuffledNames {
				draw = drawShuffledRound
			}
			for at, round := range rapid.SliceOfN(rapid.Custom(draw), 3, 3).Example(seed + int(seeded.Shift()>>1)) {
				for _, drift := range round.drift {
					drift.inflict(t, root, fmt.Sprintf("%s%d %s ", foreignMark, at, drift.path))
				}
				config := strings.Join(round.resources, "\n")
				require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o644))
				before := foreignBytes(t, root)
				output, failure := loam("apply", "-auto-approve", "-keep-going")
				after := foreignBytes(t, dir)
				for content, place := range before {
					assert.NotEmpty(t, after[content], "round %d has lost %s:\n%s", at, place, output)
				}
				isFault := func(words string) bool { return strings.Contains(output, words) }
				require.False(t, slices.ContainsFunc([]string{"panicked", "inconsistent", "Invalid"}, isFault), output)
				t.Logf("round %d ended with %v", at, failure)
				if failure == nil {
					left, err := loam("plan", "-detailed-exitcode")
					require.NoError(t, err, "round %d:\n%s\n%s\n%s", at, config, output, left)
				}
			}
		})
	}
}
