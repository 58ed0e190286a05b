package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flightctl/flightctl/controller"
)

// Entrant is a law in a comparison.
type Entrant struct {
	Law      string
	NewLaw   func(controller.Config) (controller.Law, error) // for a law of the caller's own
	Ablation controller.Ablation
}

// Laws names all that a comparison can fly by name: PX4's own loops, and then the registered laws.
func Laws() []string { return append([]string{StockLaw, RaisedLaw}, controller.Laws()...) }

// Entrants enters laws by name.
func Entrants(laws ...string) []Entrant {
	entrants := make([]Entrant, len(laws))
	for i, law := range laws {
		entrants[i].Law = law
	}
	return entrants
}

func (e Entrant) name() string { return cmp.Or(string(e.Ablation), e.Law) }

func checkEntrants(laws []Entrant) error {
	for i, law := range laws {
		if law.Law == "" || slices.ContainsFunc(laws[:i], func(e Entrant) bool { return e.name() == law.name() }) {
			return fmt.Errorf("law %d is called %q: each needs a name of its own", i+1, law.name())
		}
	}
	return nil
}

// roles are places in a list of laws.
type roles struct {
	subject, stock    int // −1 if there is none
	rivals, ablations []int
}

// assignRoles makes the last whole law the subject. Stock PX4 is no rival, but the reference.
func assignRoles(laws []Entrant) roles {
	r := roles{subject: -1, stock: -1}
	for i, law := range laws {
		switch {
		case law.Ablation != "":
			r.ablations = append(r.ablations, i)
		case law.Law == StockLaw:
			r.stock = i
		default:
			r.rivals = append(r.rivals, i)
		}
	}
	r.subject = r.stock
	if last := len(r.rivals) - 1; last >= 0 {
		r.subject, r.rivals = r.rivals[last], r.rivals[:last]
	}
	return r
}
