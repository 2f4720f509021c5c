package mark

import "github.com/zclconf/go-cty/cty"

// places is a tree of paths. cty's own ways compare every path with every part of a value. A nil tree has no paths.
type places struct {
	here       bool
	attributes map[string]*places
	elements   map[int][]element // by the hash of the key
}

type element struct {
	key    cty.Value
	places *places
}

func (p *places) add(path cty.Path) {
	for _, step := range path {
		next := p.below(step)
		if next == nil {
			next = p.grow(step)
		}
		p = next
	}
	p.here = true
}

func (p *places) grow(step cty.PathStep) *places {
	next := &places{}
	switch step := step.(type) {
	case cty.GetAttrStep:
		if p.attributes == nil {
			p.attributes = map[string]*places{}
		}
		p.attributes[step.Name] = next
	case cty.IndexStep:
		if p.elements == nil {
			p.elements = map[int][]element{}
		}
		hash := hashOf(step.Key)
		p.elements[hash] = append(p.elements[hash], element{step.Key, next})
	default:
		return p // a step to parts that are not known stands for the whole
	}
	return next
}

func (p *places) below(step cty.PathStep) *places {
	if p == nil {
		return nil
	}
	switch step := step.(type) {
	case cty.GetAttrStep:
		return p.attributes[step.Name]
	case cty.IndexStep:
		if p.elements == nil {
			return nil
		}
		for _, candidate := range p.elements[hashOf(step.Key)] {
			if candidate.key.RawEquals(step.Key) {
				return candidate.places
			}
		}
	}
	return nil
}

func hashOf(key cty.Value) int {
	bare, _ := key.UnmarkDeep()
	return bare.Hash()
}

// mark puts a mark on the places in a value. In a plain object it visits only the attributes that lead to one.
func (p *places) mark(value cty.Value, m Mark) cty.Value {
	if p == nil {
		return value
	}
	if !value.Type().IsObjectType() || value.IsMarked() || !value.IsKnown() || value.IsNull() {
		marked, _ := cty.TransformWithTransformer(value, &marker{mark: m, trail: []*places{p}}) // a marker never fails
		return marked
	}
	types := value.Type().AttributeTypes()
	attributes := make(map[string]cty.Value, len(types))
	for name := range types {
		attributes[name] = p.attributes[name].mark(value.GetAttr(name), m)
	}
	if p.here {
		return cty.ObjectVal(attributes).Mark(m)
	}
	return cty.ObjectVal(attributes)
}

// marker is a cty.Transformer that marks the places of a tree.
type marker struct {
	mark  Mark
	trail []*places // from the root to the part that is being visited
}

func (m *marker) Enter(path cty.Path, value cty.Value) (cty.Value, error) {
	if depth := len(path); depth > 0 {
		m.trail = append(m.trail[:depth], m.trail[depth-1].below(path[depth-1]))
	}
	return value, nil
}

func (m *marker) Exit(path cty.Path, value cty.Value) (cty.Value, error) {
	if place := m.trail[len(path)]; place != nil && place.here {
		return value.Mark(m.mark), nil
	}
	return value, nil
}
