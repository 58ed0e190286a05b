package loop

import (
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/controller"
)

var (
	// stackFrame matches a call in a stack trace: its function, and its file and line.
	stackFrame = regexp.MustCompile(`(?m)^(\S.*)\(.*\)\n\t(.*:\d+)`)

	controllerPackage = reflect.TypeFor[controller.Controller]().PkgPath()
	stepFunction      = controllerPackage + ".(*Controller).Step"
)

// placeOf returns the file and line that one goroutine's stack trace is at, and whether that is within a
// controller's step. In a user's law it is the law's own line, whatever library that has called.
func placeOf(stack string) (place string, stepping bool) {
	const (
		function = 1 // groups of stackFrame
		location = 2
	)
	frames := stackFrame.FindAllStringSubmatch(stack, -1) // the innermost first
	if raised := slices.IndexFunc(frames, func(f []string) bool { return f[function] == "panic" }); raised >= 0 {
		frames = frames[raised+1:]
	}
	frames = slices.DeleteFunc(frames, func(f []string) bool { return strings.HasPrefix(f[function], "runtime.") })
	if len(frames) == 0 {
		return "an unknown place", false
	}
	step := slices.IndexFunc(frames, func(f []string) bool { return f[function] == stepFunction })
	for _, entry := range slices.Backward(frames[:max(0, step)]) {
		if !strings.HasPrefix(entry[function], controllerPackage+".") && !strings.HasPrefix(entry[function], controllerPackage+"/") {
			own := slices.IndexFunc(frames, func(f []string) bool { return path.Dir(f[location]) == path.Dir(entry[location]) })
			return frames[own][location], true
		}
	}
	return frames[0][location], step >= 0
}

// Stepping returns the file and line that a controller's step is at, if any is
// under way. It briefly stops every goroutine, so it is for a step that seems blocked.
func Stepping() (place string, stepping bool) {
	const room = 1 << 20 // bytes: the stacks of a thousand goroutines
	stacks := make([]byte, room)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if place, stepping := placeOf(stack); stepping {
			return place, true
		}
	}
	return "", false
}
