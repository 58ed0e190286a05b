// Package require checks conditions, such as position_rms_m<0.05, on a JSON result.
//
// A field's path has dots between its names. A list stands for each of its
// elements, unless [N] takes one or [KEY=VALUE] those that match.
package require

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Condition is one requirement.
type Condition struct {
	text     string
	path     []string // names, and selectors with their brackets
	operator string
	value    string
}

var (
	syntax = regexp.MustCompile(`^\s*((?:[^\[\]<>=!]|\[[^\[\]]*\])+?)\s*(<=|>=|==|!=|<|>|=)\s*([^<>=\s].*?)\s*$`)
	step   = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
)

// Parse reads a field's path, an operator and a value.
func Parse(text string) (Condition, error) {
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		return Condition{}, fmt.Errorf("%q is not a field, one of < <= > >= = !=, and a value, as in 'position_rms_m<0.05'", text)
	}
	c := Condition{text: text, path: step.FindAllString(parts[1], -1), operator: parts[2], value: strings.Trim(parts[3], `"`)}
	if _, isNumber := number(c.value); !isNumber && strings.ContainsAny(c.operator, "<>") {
		return c, fmt.Errorf("%q compares with %q, which is not a number", text, c.value)
	}
	return c, nil
}

func number(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !math.IsNaN(x)
}

// Check names each condition that the document does not meet. A field that is
// missing or null meets none, so that nothing passes for want of a measurement.
func Check(document []byte, conditions []Condition) error {
	var result any
	if err := json.Unmarshal(document, &result); err != nil {
		return fmt.Errorf("there is no JSON result to check: %w", err)
	}
	var unmet []error
	for _, c := range conditions {
		if err := c.check(result, "", c.path); err != nil {
			unmet = append(unmet, fmt.Errorf("%s does not hold: %w", c.text, err))
		}
	}
	return errors.Join(unmet...)
}

// check follows the rest of the path from a value, which is at the place named.
func (c *Condition) check(value any, place string, rest []string) error {
	if list, ok := value.([]any); ok {
		return c.checkList(list, place, rest)
	}
	name := cmp.Or(strings.TrimPrefix(place, "."), "the result")
	object, isObject := value.(map[string]any)
	switch {
	case value == nil:
		return fmt.Errorf("%s was not measured", name)
	case len(rest) == 0 && !isObject:
		return c.compare(name, value)
	case !isObject:
		return fmt.Errorf("%s is %v, which has no %s", name, value, rest[0])
	case len(rest) > 0 && strings.HasPrefix(rest[0], "["):
		return c.checkList([]any{value}, place, rest) // one flight is printed without its list
	}
	fields := strings.Join(slices.Sorted(maps.Keys(object)), ", ")
	if len(rest) == 0 {
		return fmt.Errorf("%s is no single value: choose from %s", name, fields)
	}
	field, found := object[rest[0]]
	if !found {
		return fmt.Errorf("%s has no %s, only %s", name, rest[0], fields)
	}
	return c.check(field, place+"."+rest[0], rest[1:])
}

func (c *Condition) checkList(list []any, place string, rest []string) error {
	selector := ""
	if len(rest) > 0 && strings.HasPrefix(rest[0], "[") {
		selector, rest = strings.Trim(rest[0], "[] "), rest[1:]
	}
	checked := false
	for i, element := range list {
		if !selects(selector, i, element) {
			continue
		}
		checked = true
		label := strconv.Itoa(i)
		if object, _ := element.(map[string]any); place == "" && object["law"] != nil {
			label = fmt.Sprint("law=", object["law"])
		}
		if err := c.check(element, place+"["+label+"]", rest); err != nil {
			return err
		}
	}
	if !checked {
		return fmt.Errorf("there is nothing in %s[%s]", strings.TrimPrefix(place, "."), selector)
	}
	return nil
}

// selects reports whether a selector is empty, is the element's index, or lists
// KEY=VALUE pairs, with commas between them, that all hold.
func selects(selector string, index int, element any) bool {
	if !strings.Contains(selector, "=") {
		return selector == "" || selector == strconv.Itoa(index)
	}
	object, _ := element.(map[string]any)
	for pair := range strings.SplitSeq(selector, ",") {
		key, want, _ := strings.Cut(pair, "=")
		if same, _ := equal(object[strings.TrimSpace(key)], strings.Trim(want, `=" `)); !same {
			return false
		}
	}
	return true
}

// equal compares a value with text, if the text can be read as the value's type.
func equal(value any, text string) (same, sameType bool) {
	switch value := value.(type) {
	case float64:
		x, isNumber := number(text)
		return isNumber && x == value, isNumber
	case bool:
		flag, err := strconv.ParseBool(text) // which takes Python's True, and 1
		return err == nil && flag == value, err == nil
	case string:
		return text == value, true
	}
	return false, false
}

func (c *Condition) compare(name string, value any) error {
	same, sameType := equal(value, c.value)
	x, isNumber := value.(float64)
	bound, _ := number(c.value)
	var holds bool
	switch c.operator {
	case "=", "==":
		holds = same
	case "!=":
		holds = sameType && !same
	case "<", "<=":
		holds = isNumber && (x < bound || same && c.operator == "<=")
	default:
		holds = isNumber && (x > bound || same && c.operator == ">=")
	}
	_, isFlag := value.(bool)
	switch {
	case holds:
		return nil
	case isFlag && !sameType:
		return fmt.Errorf("%s is %v, and %q is neither true nor false", name, value, c.value)
	case isNumber && !sameType:
		return fmt.Errorf("%s is %v, and %q is not a number", name, value, c.value)
	}
	return fmt.Errorf("%s is %#v", name, value)
}
