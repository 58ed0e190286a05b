// Package layout holds the direction of the module's imports, in a test.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/flightctl/flightctl/"

// floors are those of docs/architecture.md. A package stands on the floor of its
// nearest folder that is named here, and imports nothing from a higher one.
var floors = [][]string{
	{"ann", "internal", "controller/filter"},
	{"flight"},
	{"controller/law", "controller/allocation", "controller/estimate", "controller/trajectory", "controller/reference", "flight/score", "sim", "mavlink"},
	{"controller/cascade", "controller/law/classic", "controller/law/adaptive", "mavlink/px4"},
	{"controller"},
	{"flightlog"},
	{"mavlink/offboard", "mavlink/follow", "sim/gains", "sim/scenario", "sim/tune"},
	{"hil", "internal/feature"},
	{"cmd"},
	{"internal/testkit"}, // on the top floor, no product code can import the test doubles
}

func inside(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func floorOf(pkg string) int {
	for folder := pkg; folder != "."; folder = path.Dir(folder) {
		if floor := slices.IndexFunc(floors, func(names []string) bool { return slices.Contains(names, folder) }); floor >= 0 {
			return floor
		}
	}
	return -1
}

// productImports returns what each package imports on any system, tests aside.
func productImports(t *testing.T) map[string]map[string]bool {
	t.Helper()
	root, imports := os.DirFS("../../.."), map[string]map[string]bool{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "examples" || name == "dist" || name != "." && name[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := path.Dir(name)
		if imports[pkg] == nil {
			imports[pkg] = map[string]bool{}
		}
		for _, spec := range file.Imports {
			imports[pkg][strings.Trim(spec.Path.Value, `"`)] = true
		}
		return nil
	})
	if err != nil || len(imports["controller"]) == 0 {
		t.Fatalf("the module's packages were not found: %v", err)
	}
	return imports
}

// fault says why pkg may not import another package of the module, if it may not.
func fault(pkg, imported string) string {
	const plantFloor = 2
	isPlant := func(p string) bool { return inside(p, "sim") && floorOf(p) == plantFloor }
	switch {
	case floorOf(imported) > floorOf(pkg):
		return "which is on a higher floor"
	case isPlant(pkg) && inside(imported, "controller"), inside(pkg, "controller") && inside(imported, "sim"):
		return "but a law must see only what it would see in flight"
	case inside(pkg, "controller/law") && inside(imported, "internal"):
		return "but our laws use nothing that an outside law cannot"
	}
	return ""
}

func TestImportsPointDown(t *testing.T) {
	imports := productImports(t)
	for _, pkg := range slices.Sorted(maps.Keys(imports)) {
		if floorOf(pkg) < 0 {
			t.Errorf("%s is on no floor", pkg)
		}
		for imported := range imports[pkg] {
			if ours, ok := strings.CutPrefix(imported, module); ok && fault(pkg, ours) != "" {
				t.Errorf("%s imports %s, %s", pkg, ours, fault(pkg, ours))
			}
			if pure := inside(pkg, "controller") && pkg != "controller/loop"; pure && (inside(imported, "os") || inside(imported, "net")) {
				t.Errorf("%s imports %s, but the tick does no I/O", pkg, imported)
			}
		}
	}
}

func TestTheRulesCanFail(t *testing.T) {
	for _, pair := range [][2]string{
		{"flight", "controller"}, {"sim", "controller/trajectory"}, {"controller", "sim"}, {"mavlink", "mavlink/px4"},
		{"cmd/flightctl/cli", "internal/testkit/px4test"}, {"controller/law/classic", "internal/plain"}, {"internal/ulog", "flight"},
	} {
		if fault(pair[0], pair[1]) == "" {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
