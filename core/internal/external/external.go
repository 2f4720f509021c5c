// Package external notes what functions find outside the configuration: in files, in the hierarchy and in the paths of
// the machine. An apply calls them again, so an approval must cover what they gave.
package external

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/core/digest"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/hierarchy"
	"github.com/loam/loam/core/mark"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/source"
)

// contentOf stands for every function that reads the content of a file.
const contentOf = "filesha256"

// maxTemplates bounds the templates that are followed from one call, since they may render each other without end.
const maxTemplates = 1024

// Functions are those of a configuration, by name.
type Functions = map[string]function.Function

// IsFunction reports whether the result of a function may depend on more than its arguments.
func IsFunction(name string) bool {
	others := []string{"templatefile", "templatestring", "pathexpand", "abspath", hierarchy.FunctionName}
	return strings.HasPrefix(name, "file") || slices.Contains(others, name)
}

// Recorder gathers calls. It reads each file once.
type Recorder struct {
	functions Functions
	cache     expr.Cache
	calls     map[digest.Sum]plan.Call
	results   map[digest.Sum]digest.Sum // by function and arguments
	files     map[string][]expr.Probe   // of template files, by path
	texts     map[string][]expr.Probe   // of templates, by their text
	templates int                       // followed from the present call
}

// NewRecorder returns a recorder that has no calls.
func NewRecorder(functions Functions) *Recorder {
	return &Recorder{
		functions: functions,
		calls:     map[digest.Sum]plan.Call{},
		results:   map[digest.Sum]digest.Sum{},
		files:     map[string][]expr.Probe{},
		texts:     map[string][]expr.Probe{},
	}
}

// Record notes the calls that a probe makes in a scope, as far as their arguments are known and not ephemeral.
func (r *Recorder) Record(probe expr.Probe, scope *expr.Context) {
	probe.Each(scope, func(args []cty.Value) {
		r.templates = 0
		r.record(probe.Range, probe.Name, args)
	})
}

func (r *Recorder) record(place hcl.Range, name string, args []cty.Value) {
	if len(args) == 0 {
		return
	}
	first, ok := textOf(args[0])
	if !ok {
		return
	}
	switch name {
	case hierarchy.FunctionName:
		r.recordLookup(place, first, args)
	case "templatestring":
		r.followTemplate(place, r.probesOfText(first), args)
	case "templatefile":
		r.recordOnce(place, contentOf, first)
		r.followTemplate(place, r.probesOfFile(first), args)
	case "fileset":
		if pattern, ok := textOf(args[len(args)-1]); ok {
			r.recordOnce(place, name, first, pattern)
		}
	case "fileexists", "pathexpand", "abspath":
		r.recordOnce(place, name, first)
	default:
		r.recordOnce(place, contentOf, first)
	}
}

func textOf(marked cty.Value) (string, bool) {
	value, _ := marked.Unmark()
	value, err := convert.Convert(value, cty.String)
	if err != nil || !value.IsKnown() || value.IsNull() || marked.HasMark(mark.Ephemeral) {
		return "", false
	}
	return value.AsString(), true
}

func (r *Recorder) recordOnce(place hcl.Range, name string, args ...string) {
	key := digest.Of(append([]string{name}, args...)...)
	result, isKnown := r.results[key]
	if !isKnown {
		result = Result(r.functions, name, args)
		r.results[key] = result
	}
	r.add(place, plan.Call{Function: name, Args: args, Result: result})
}

// recordLookup takes null for a default that is unknown or ephemeral, which the hierarchy has no say in.
func (r *Recorder) recordLookup(place hcl.Range, key string, args []cty.Value) {
	plain := make([]cty.Value, len(args))
	for at, arg := range args {
		arg, _ = cty.Transform(arg, func(_ cty.Path, part cty.Value) (cty.Value, error) { // this never fails
			if part.HasMark(mark.Ephemeral) || !part.IsKnown() {
				return cty.NullVal(part.Type()), nil
			}
			return part, nil
		})
		plain[at], _ = arg.UnmarkDeep()
	}
	result := sumOf(r.functions[hierarchy.FunctionName].Call(plain))
	r.add(place, plan.Call{Function: hierarchy.FunctionName, Args: []string{key}, Result: result})
}

func (r *Recorder) add(place hcl.Range, call plan.Call) {
	call.Filename = place.Filename
	call.Offset = place.Start.Byte
	d := digest.New()
	d.Add(place.String(), call.Function)
	d.Add(call.Args...)
	d.AddSum(call.Result)
	r.calls[d.Sum()] = call
}

// followTemplate records the calls within a template. Its variables may be unknown, and then are left undefined.
func (r *Recorder) followTemplate(place hcl.Range, probes []expr.Probe, args []cty.Value) {
	r.templates++
	if len(probes) == 0 || r.templates > maxTemplates {
		return
	}
	names := map[string]cty.Value{}
	variables, marks := args[len(args)-1].Unmark()
	isKeyed := variables.Type().IsMapType() || variables.Type().IsObjectType()
	if isKeyed && variables.IsKnown() && !variables.IsNull() {
		for name, value := range variables.AsValueMap() {
			names[name] = value.WithMarks(marks)
		}
	}
	scope := r.cache.NewContext(names, r.functions)
	for _, probe := range probes {
		probe.Each(scope, func(args []cty.Value) { r.record(place, probe.Name, args) })
	}
}

func (r *Recorder) probesOfFile(path string) []expr.Probe {
	probes, isKnown := r.files[path]
	if isKnown || !isRegular(r.functions, path) {
		return probes
	}
	if text, err := r.functions["file"].Call([]cty.Value{cty.StringVal(path)}); err == nil && text.IsKnown() {
		probes = r.probesOfText(text.AsString())
	}
	r.files[path] = probes
	return probes
}

func (r *Recorder) probesOfText(text string) []expr.Probe {
	probes, isKnown := r.texts[text]
	if isKnown {
		return probes
	}
	if tree, diags := source.ParseTemplate("template", []byte(text)); !diags.HasErrors() {
		probes = expr.Compile(tree).Probes(IsFunction)
	}
	r.texts[text] = probes
	return probes
}

// Calls lists what was recorded, by place.
func (r *Recorder) Calls() []plan.Call {
	return slices.SortedFunc(maps.Values(r.calls), func(a, b plan.Call) int {
		return cmp.Or(
			cmp.Compare(a.Filename, b.Filename),
			cmp.Compare(a.Offset, b.Offset),
			cmp.Compare(a.Function, b.Function),
			slices.Compare(a.Args, b.Args),
			slices.Compare(a.Result[:], b.Result[:]),
		)
	})
}

// Result digests what a function gives now. A pipe or a device is not read, since that would take its content away.
func Result(functions Functions, name string, args []string) digest.Sum {
	called, exists := functions[name]
	if !exists || len(args) == 0 || name == contentOf && !isRegular(functions, args[0]) {
		return digest.Of("no result")
	}
	values := make([]cty.Value, len(args))
	for at, arg := range args {
		values[at] = cty.StringVal(arg)
	}
	return sumOf(called.Call(values))
}

func isRegular(functions Functions, path string) bool {
	exists, err := functions["fileexists"].Call([]cty.Value{cty.StringVal(path)})
	return err == nil && exists.RawEquals(cty.True)
}

func sumOf(value cty.Value, err error) digest.Sum {
	if err != nil {
		return digest.Of("no result")
	}
	d := digest.New()
	d.AddValues(value)
	return d.Sum()
}
