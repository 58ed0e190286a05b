// Package classic holds the rivals that the default law is compared with.
package classic

import "github.com/flightctl/flightctl/controller/law"

// PD is the baseline alone.
var PD = law.Entry{
	Name: "pd", Summary: "the geometric baseline alone",
	New: func(law.Config) (law.Law, error) { return law.NoCorrection{}, nil },
}
