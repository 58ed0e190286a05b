// Command flightctl flies a multirotor with a geometric law and a network that
// learns at every tick: in its own simulator, through PX4, or over a text stream.
package main

import "github.com/flightctl/flightctl/cmd/flightctl/cli"

func main() { cli.Main() }
