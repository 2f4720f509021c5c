package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/funcs"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/suggest"
	"github.com/loam/loam/plugin"
	"github.com/loam/loam/schema"
)

type functionTable = map[string]function.Function

// functionTables gives all modules the one table of built-in functions, unless they call a provider's too.
func (w *walk) functionTables() func(*config.Tree) functionTable {
	builtin := w.options.Config.Functions(funcs.Options{
		PlanTime: w.planTime,
		Applying: w.applying,
		Console:  w.console,
		OnRead:   func(path string) { w.filesRead.Set(path, path) },
	})
	tables := make(map[*config.Tree]functionTable, len(w.graph.Modules))
	for tree, module := range w.graph.Modules {
		tables[tree] = w.withFunctions(builtin, module.Functions)
	}
	return func(tree *config.Tree) functionTable { return tables[tree] }
}

func (w *walk) withFunctions(table functionTable, offered map[string]graph.Function) functionTable {
	if len(offered) > 0 {
		table = maps.Clone(table)
	}
	for name, one := range offered {
		if one.Configured != nil {
			table[name] = w.configuredFunction(one)
		} else {
			table[name] = w.providerFunction(one)
		}
	}
	return table
}

func (w *walk) providerFunction(offered graph.Function) function.Function {
	return asFunction(offered.Signature, func(args []cty.Value) (cty.Value, error) {
		unconfigured, err := w.pool.unconfigured(w.ctx, offered.Provider)
		if err != nil {
			return cty.NilVal, err
		}
		return unconfigured.CallFunction(w.ctx, offered.Name, args)
	})
}

// configuredFunction learns its signature at each call. It is unknown in a pass that configures no provider, and
// while the provider's configuration is.
func (w *walk) configuredFunction(offered graph.Function) function.Function {
	return function.New(&function.Spec{
		VarParam: new(asParameter(schema.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true})),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			instance := w.providers[offered.Configured.ID][addr.NoKey]
			if instance == nil || !instance.config.IsWhollyKnown() {
				return cty.DynamicVal, nil
			}
			served := w.connect(instance)
			signature, err := w.signatureOf(served, offered.Name)
			if err != nil {
				return cty.NilVal, err
			}
			args, err = convertArguments(signature, args)
			if err != nil {
				return cty.NilVal, err
			}
			return asFunction(signature, func(args []cty.Value) (cty.Value, error) {
				return served.CallFunction(w.ctx, offered.Name, args)
			}).Call(args)
		},
	})
}

func (w *walk) signatureOf(served plugin.Provider, name string) (signature *schema.Function, err error) {
	if served == nil {
		return nil, errors.New("its provider could not be configured")
	}
	var functions map[string]*schema.Function
	if lister, canList := served.(plugin.FunctionLister); canList {
		functions, err = lister.Functions(w.ctx)
	}
	if err == nil && functions[name] == nil {
		hint := strings.TrimSuffix("."+suggest.Key(name, functions), ".")
		err = fmt.Errorf("the provider has no function %q, even once it is configured%s", name, hint)
	}
	return functions[name], err
}

// convertArguments does what hcl does for a function whose signature it knows.
func convertArguments(signature *schema.Function, args []cty.Value) ([]cty.Value, error) {
	converted := slices.Clone(args)
	for at, arg := range args {
		if at >= len(signature.Parameters) && signature.Variadic == nil {
			break // the call refuses their number
		}
		var err error
		if converted[at], err = convert.Convert(arg, parameterAt(signature, at).Type); err != nil {
			return nil, function.NewArgError(at, err)
		}
	}
	return converted, nil
}

// asFunction makes the call once all arguments are known that the signature wants to be.
func asFunction(signature *schema.Function, call func([]cty.Value) (cty.Value, error)) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(signature.Return),
		Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
			for at, arg := range args {
				if !parameterAt(signature, at).AllowUnknown && !arg.IsWhollyKnown() {
					return cty.UnknownVal(result), nil
				}
			}
			return call(args)
		},
	}
	for _, parameter := range signature.Parameters {
		spec.Params = append(spec.Params, asParameter(parameter))
	}
	if variadic := signature.Variadic; variadic != nil {
		spec.VarParam = new(asParameter(*variadic))
	}
	return function.New(spec)
}

func parameterAt(signature *schema.Function, at int) schema.Parameter {
	if at < len(signature.Parameters) {
		return signature.Parameters[at]
	}
	return *signature.Variadic
}

func asParameter(p schema.Parameter) function.Parameter {
	return function.Parameter{
		Name:             p.Name,
		Type:             p.Type,
		AllowNull:        p.AllowNull,
		AllowUnknown:     p.AllowUnknown,
		AllowDynamicType: p.AllowNull,
	}
}
