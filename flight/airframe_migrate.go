package flight

import "github.com/pelletier/go-toml/v2"

// readDocument parses an airframe file of any format into the tables of the present one.
func readDocument(text []byte) (map[string]any, error) {
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	switch format, ok := document["format"].(int64); {
	case !ok && document["format"] != nil:
		return nil, badKey("format", "must be a whole number without quotes")
	case !ok, format == AirframeFormat:
	case format == 1:
		migrateFormat1(document)
	default:
		return nil, badKey("format", "is %d, and this flightctl reads formats 1 to %d: use the release that wrote the file", format, AirframeFormat)
	}
	return document, nil
}

// RetiredLaw names the table that keeps format 1's values for the law adaptive. That
// law now designs its gains in flight and has no use for them, but a file loses nothing.
const RetiredLaw = "adaptive-format-1"

// migrateFormat1 moves the laws' tables, which stood at the top, under [laws].
func migrateFormat1(document map[string]any) {
	laws, isTable := document["laws"].(map[string]any)
	if !isTable {
		laws = map[string]any{}
	}
	for _, name := range []string{"pid", "mrac", "indi", "l1", "adaptive"} {
		if table, ok := document[name].(map[string]any); ok {
			laws[name] = table
			delete(document, name)
		}
	}
	if len(laws) > 0 {
		document["laws"] = laws
	}
	for _, output := range []string{"laws", "body_rates"} {
		tables, _ := document[output].(map[string]any)
		if adaptive, ok := tables["adaptive"].(map[string]any); ok {
			flatten(adaptive)
			tables[RetiredLaw] = adaptive
			delete(tables, "adaptive")
		}
	}
}

// flatten turns [adaptive.attitude] bandwidth_rad_s into attitude_bandwidth_rad_s.
func flatten(table map[string]any) {
	for _, loop := range []string{"attitude", "position"} {
		if inner, ok := table[loop].(map[string]any); ok {
			delete(table, loop)
			for key, value := range inner {
				table[loop+"_"+key] = value
			}
		}
	}
}
