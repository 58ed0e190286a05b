package flight

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// keyError is a fault in one key of an airframe file. The key is dotted: rotors.lag_up_s.
type keyError struct{ key, message string }

func (e keyError) Error() string { return e.message }

func badKey(key, format string, args ...any) error {
	return keyError{key, key + " " + fmt.Sprintf(format, args...)}
}

// schemaKey is a key or table that an airframe file may hold.
type schemaKey struct {
	name  string
	value reflect.Value
}

// keysOf lists the tables and keys of a tagged struct, in the order of the file.
func keysOf(table reflect.Value, prefix string) (keys []schemaKey) {
	for field, value := range table.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		if name == "-" {
			continue
		}
		if field.Anonymous && name == "" {
			keys = append(keys, keysOf(value, prefix)...)
			continue
		}
		keys = append(keys, schemaKey{prefix + name, value})
		if value.Kind() == reflect.Struct {
			keys = append(keys, keysOf(value, prefix+name+".")...)
		}
	}
	return keys
}

func required(key string) bool {
	if strings.HasPrefix(key, "rotors.") {
		return key != "rotors.spins" && key != "rotors.inertia_kg_m2"
	}
	return slices.Contains([]string{"name", "mass_kg", "inertia_kg_m2"}, key)
}

// checkKeys compares a file's keys and their shapes with [storedAirframe]. The
// TOML decoder alone would pad a short array with zeros, and cut a long one.
// It returns the keys and tables that the file gives.
func checkKeys(document map[string]any) (given map[string]bool, err error) {
	schema, given := keysOf(reflect.ValueOf(storedAirframe{}), ""), map[string]bool{}
	if err := checkTable(document, "", schema, given); err != nil {
		return nil, err
	}
	if !given["format"] {
		return nil, fmt.Errorf("format is missing: begin the file with format = %d; `flightctl airframe x500` prints a whole one", AirframeFormat)
	}
	var missing []string
	for _, key := range schema {
		if required(key.name) && !given[key.name] {
			missing = append(missing, key.name)
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("add the missing %s; `flightctl airframe x500` prints a whole file", strings.Join(missing, ", "))
	}
	return given, nil
}

func checkTable(table map[string]any, prefix string, schema []schemaKey, given map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		key := prefix + name
		i := slices.IndexFunc(schema, func(k schemaKey) bool { return k.name == key })
		if i < 0 || strings.Contains(name, ".") {
			return keyError{key, fmt.Sprintf("unknown key %.80q: %s", key, suggest(key, schema))}
		}
		if want := schema[i].value.Type(); !fits(table[name], want) {
			return badKey(key, "must be %s", describe(want))
		}
		given[key] = true
		if err := checkInside(table[name], schema[i], schema, given); err != nil {
			return err
		}
	}
	return nil
}

// checkInside checks the keys of a table, or of each of a map's tables.
func checkInside(value any, key schemaKey, schema []schemaKey, given map[string]bool) error {
	table, _ := value.(map[string]any)
	switch t := key.value.Type(); {
	case t.Kind() == reflect.Struct:
		return checkTable(table, key.name+".", schema, given)
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
		for _, name := range slices.Sorted(maps.Keys(table)) {
			one := schemaKey{fmt.Sprintf("%s.%+.40q", key.name, name), reflect.Zero(t.Elem())}
			if err := checkInside(table[name], one, keysOf(one.value, one.name+"."), given); err != nil {
				return err
			}
		}
	}
	return nil
}

func fits(value any, want reflect.Type) bool {
	switch value := value.(type) {
	case int64:
		return want.Kind() == reflect.Int || want.Kind() == reflect.Float64
	case map[string]any:
		return want.Kind() == reflect.Struct || want.Kind() == reflect.Map && allFit(slices.Collect(maps.Values(value)), want.Elem())
	case []any:
		return (want.Kind() == reflect.Slice || want.Kind() == reflect.Array && len(value) == want.Len()) && allFit(value, want.Elem())
	}
	return reflect.TypeOf(value) == want
}

func allFit(values []any, want reflect.Type) bool {
	return !slices.ContainsFunc(values, func(value any) bool { return !fits(value, want) })
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct:
		return "a table, with its name in square brackets"
	case reflect.Map:
		return "a table in which each value is " + describe(t.Elem())
	case reflect.Slice:
		return "a list in square brackets, each " + describe(t.Elem())
	case reflect.String:
		return "text in quotes"
	case reflect.Int:
		return "a whole number"
	case reflect.Array:
		return fmt.Sprintf("a list of %d in square brackets, each %s", t.Len(), describe(t.Elem()))
	}
	return "a number without quotes or unit"
}

// suggest names the known key that is most like an unknown one. It finds
// misspellings, a unit left off or changed, and a key in the wrong table.
func suggest(unknown string, schema []schemaKey) string {
	split := func(key string) (table, name string) {
		i := strings.LastIndex(key, ".") + 1
		return key[:i], key[i:]
	}
	table, name := split(strings.ToLower(unknown))
	best, least := "", max(2, len(name)/3)+1
	for _, key := range schema {
		keyTable, keyName := split(key.name)
		cost := editDistance(name, keyName)
		if strings.HasPrefix(keyName, name+"_") {
			cost = 1
		}
		if keyTable != table {
			cost++
		}
		if cost < least {
			best, least = key.name, cost
		}
	}
	if best == "" {
		return "`flightctl airframe x500` shows every key"
	}
	if bestTable, bestName := split(best); bestTable != table && bestTable != "" {
		return fmt.Sprintf("did you mean %s under [%s]?", bestName, strings.TrimSuffix(bestTable, "."))
	} else if bestTable != table {
		return fmt.Sprintf("did you mean %s, above the first table?", best)
	}
	return fmt.Sprintf("did you mean %s?", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// withLine says where in text the key of a [keyError] lies.
func withLine(err error, text []byte) error {
	if fault, ok := errors.AsType[keyError](err); ok {
		if line := lineOf(fault.key, text); line > 0 {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return err
}

// lineOf returns the line on which a key or table first appears, or 0.
func lineOf(key string, text []byte) int {
	var parser unstable.Parser
	parser.Reset(text)
	table := ""
	for parser.NextExpression() {
		expression := parser.Expression()
		name := table
		if expression.Kind != unstable.KeyValue {
			name = ""
		}
		for parts := expression.Key(); parts.Next(); name += "." {
			name += string(parts.Node().Data)
			if name == key {
				return parser.Shape(parts.Node().Raw).Start.Line
			}
		}
		if expression.Kind != unstable.KeyValue {
			table = name
		}
	}
	return 0
}
