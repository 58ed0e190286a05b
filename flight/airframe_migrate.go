package flight

import (
	"fmt"

	"github.com/flightctl/flightctl/internal/textfile"
)

// readDocument parses an airframe file of any format into the tables of the present one.
func readDocument(text []byte) (map[string]any, error) {
	var document map[string]any
	if err := textfile.DecodeTOML(text, &document); err != nil {
		return nil, err
	}
	switch format, ok := document["format"].(int64); {
	case !ok && document["format"] != nil:
		return nil, badKey("format", "must be a whole number without quotes")
	case !ok, format == AirframeFormat:
		if revision, ok := document["tuning_revision"].(int64); ok && revision != TuningRevision {
			return document, retire(document, revision, "laws", "body_rates", "clean")
		}
	case format == 1:
		gatherFormat1(document)
		// That release's baseline had another form, so its gains go too.
		return document, retire(document, 1, "gains", "laws", "body_rates")
	case format == 2:
		return document, retire(document, 2, format2Tuning(document)...)
	default:
		return nil, badKey("format", "is %d, and this flightctl reads formats 1 to %d: use the release that wrote the file", format, AirframeFormat)
	}
	return document, nil
}

// retire moves tables that were tuned for another revision of the laws to where nothing flies them.
func retire(document map[string]any, revision int64, tables ...string) error {
	moved := map[string]any{}
	for _, name := range tables {
		if table, ok := document[name].(map[string]any); ok && len(table) > 0 {
			moved[name] = table
			delete(document, name)
		}
	}
	if len(moved) == 0 {
		return nil
	}
	if document["retired"] == nil {
		document["retired"] = map[string]any{}
	}
	retired, ok := document["retired"].(map[string]any)
	name := fmt.Sprint("revision_", revision)
	if !ok || retired[name] != nil {
		return badKey("retired", "has no room for the values of revision %d: remove one of the two sets", revision)
	}
	retired[name] = moved
	return nil
}

// format2Tuning names the tuned tables of format 2. Its [gains] were the user's own, unless
// it was saved from format 1, which left its values for adaptive under another name.
func format2Tuning(document map[string]any) []string {
	if laws, _ := document["laws"].(map[string]any); laws["adaptive-format-1"] != nil {
		return []string{"gains", "laws", "body_rates"}
	}
	return []string{"laws", "body_rates"}
}

// gatherFormat1 moves the laws' tables, which stood at the top, under [laws].
func gatherFormat1(document map[string]any) {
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
