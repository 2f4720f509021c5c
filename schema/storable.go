package schema

import (
	"errors"
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// maxExponent bounds the binary exponent of a stored number. JSON spells out every digit: this allows about 80,000.
const maxExponent = 1 << 18

// CheckStorable returns a cty.PathError for the first number that the JSON of a state cannot hold.
func CheckStorable(value cty.Value) error {
	value, _ = value.Unmark()
	if !value.IsKnown() || value.IsNull() || !holdsNumbers(value.Type()) {
		return nil
	}
	if value.Type() == cty.Number {
		return checkNumber(value.AsBigFloat())
	}
	if value.Type().IsObjectType() {
		return checkAttributesStorable(value)
	}
	for key, element := range value.Elements() {
		if err := CheckStorable(element); err != nil {
			return cty.IndexPath(key).NewError(err)
		}
	}
	return nil
}

func checkAttributesStorable(object cty.Value) error {
	var names []string
	for name, ty := range object.Type().AttributeTypes() {
		if holdsNumbers(ty) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if err := CheckStorable(object.GetAttr(name)); err != nil {
			return cty.GetAttrPath(name).NewError(err)
		}
	}
	return nil
}

func checkNumber(number *big.Float) error {
	switch exponent := number.MantExp(nil); {
	case number.IsInf():
		return errors.New("an infinite number, such as a division by zero gives")
	case exponent > maxExponent || exponent < -maxExponent:
		return errors.New("a number with too many digits")
	}
	return nil
}

func holdsNumbers(ty cty.Type) bool {
	switch {
	case ty.IsCollectionType():
		return holdsNumbers(ty.ElementType())
	case ty.IsTupleType():
		return slices.ContainsFunc(ty.TupleElementTypes(), holdsNumbers)
	case ty.IsObjectType():
		for _, attribute := range ty.AttributeTypes() {
			if holdsNumbers(attribute) {
				return true
			}
		}
	}
	return ty == cty.Number
}
