// Command raptor is flightctl with one more law: RAPTOR, the policy of Eschmann,
// Albani and Loianno (arXiv 2509.11481), which flies a quadrotor of which it is
// told nothing. RAPTOR_POLICY names its weights: policy.tar, as PX4 ships it.
//
//	raptor sim hover --law raptor   any command of flightctl's
//	raptor compare                  against adaptive, on the fleet's quadrotors
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/flightctl/flightctl/cmd/flightctl/cli"
	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
)

const lawName = "raptor"

func main() {
	log.SetFlags(0)
	if err := register(os.Getenv("RAPTOR_POLICY")); err != nil {
		log.Fatal(err)
	}
	if len(os.Args) > 1 && os.Args[1] == "compare" {
		if err := compare(context.Background(), os.Stdout, os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	cli.Main()
}

func register(path string) error {
	if path == "" {
		return errors.New("set RAPTOR_POLICY to the path of policy.tar, from github.com/rl-tools/px4-blob")
	}
	tensors, err := readCheckpoint(path)
	if err != nil {
		return err
	}
	n, err := newNetwork(tensors)
	if err != nil {
		return err
	}
	return controller.Register(law.Entry{
		Name: lawName, Summary: "a recurrent policy that replaces the baseline, for position setpoints on a quad X",
		New: func(cfg law.Config) (law.Law, error) { return newPolicy(n, cfg) },
	})
}
