// Package sitl starts an existing build of PX4's software in the loop, in a
// scratch folder, so that every flight meets a fresh autopilot and the build's
// own parameters and logs are left alone.
//
// PX4 listens on every network interface, so on a shared network run it in a
// network namespace.
package sitl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// PX4's airframes for SITL.
const (
	OutsideSimulator = 10016 // none_iris: connects to a simulator's TCP port
	OwnSimulator     = 10040 // SIH's quad X
)

// Instance 0 is left to the user, and those above 9 share one port.
const (
	firstInstance = 1
	lastInstance  = 9
)

// PX4's start-up script takes these two from its PATH, where ours come first.
const (
	simulatorScript = "px4-rc.simulator"
	linkScript      = "px4-rc.mavlink"
)

const (
	stockSimulator = "\n. ${R}etc/init.d-posix/" + simulatorScript + "\n"
	// The stock script asks for an estimator on each of three IMUs, and we simulate one.
	// Versions differ in which of the last two stops the logger.
	minimalParameters = "param set EKF2_MULTI_IMU 0\nparam set SENS_IMU_MODE 1\nparam set SDLOG_MODE -1\nparam set SDLOG_BACKEND 0\n"
	minimalLink       = "mavlink start -x -u $((14580+px4_instance)) -r 4000000 -m onboard -o $((14540+px4_instance))\n"
)

// Config describes one run of PX4. Only Build is required.
type Config struct {
	Build    string // the folder with bin/px4 and etc, such as build/px4_sitl_default
	Airframe int    // SYS_AUTOSTART; OutsideSimulator if zero
	Startup  string // commands for PX4's shell, run after the airframe's own

	// Minimal leaves out the log, the spare estimators and all links but the offboard
	// one. On Linux it also keeps PX4 and the calling program to one core until
	// Close: a step in lockstep wakes some thirty threads in turn, and waking a
	// thread on another core costs more than its work.
	Minimal bool

	// Command, if set, wraps PX4's command line, and may add to its environment.
	Command func(dir string, px4 []string) *exec.Cmd
}

// Process is a running PX4. It must be closed.
type Process struct {
	Instance int    // its system id is one more unless Startup sets it, and its ports are offset by it
	Dir      string // its scratch folder, with its logs under log/

	kill, release func()
	exited        chan struct{}
}

// ControlURL is where a controller must listen for this autopilot.
func (p *Process) ControlURL() string { return "udp://" + p.controlAddress() }

func (p *Process) controlAddress() string { return fmt.Sprintf("127.0.0.1:%d", 14540+p.Instance) }

// SimulatorAddress is where a simulator must listen for it.
func (p *Process) SimulatorAddress() string { return fmt.Sprintf("127.0.0.1:%d", 4560+p.Instance) }

// FindBuild returns the absolute path of the build in folder, which may also be PX4's source tree.
func FindBuild(folder string) (string, error) {
	for _, build := range []string{folder, filepath.Join(folder, "build", "px4_sitl_default")} {
		if _, err := os.Stat(filepath.Join(build, "bin", "px4")); err == nil {
			return filepath.Abs(build)
		}
	}
	return "", fmt.Errorf("%q holds no build of PX4 SITL: name the folder with bin/px4 in it, such as PX4-Autopilot/build/px4_sitl_default", folder)
}

// Start runs PX4 as the first instance that is free.
func Start(cfg Config) (*Process, error) {
	build, err := FindBuild(cfg.Build)
	if err != nil {
		return nil, err
	}
	said := "nothing, since their ports were in use"
	for instance := firstInstance; instance <= lastInstance; instance++ {
		p := &Process{Instance: instance, kill: func() {}, release: func() {}}
		if !p.portsFree() {
			continue
		}
		if err := p.launch(build, &cfg); err != nil {
			return nil, errors.Join(fmt.Errorf("starting PX4: %w", err), p.Close())
		}
		if p.staysUp() {
			return p, nil
		}
		said = p.ConsoleTail()
		if err := p.Close(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("PX4 did not start as any of the instances %d to %d, and said %s", firstInstance, lastInstance, said)
}

func (p *Process) portsFree() bool {
	udp, err := net.ListenPacket("udp", p.controlAddress())
	if err != nil {
		return false
	}
	defer udp.Close()
	tcp, err := net.Listen("tcp", p.SimulatorAddress())
	return err == nil && tcp.Close() == nil
}

func (p *Process) launch(build string, cfg *Config) (err error) {
	if p.Dir, err = os.MkdirTemp("", "flightctl-px4-"); err != nil {
		return err
	}
	scripts := map[string]string{simulatorScript: cfg.Startup + stockSimulator}
	if cfg.Minimal {
		scripts[simulatorScript] += minimalParameters
		scripts[linkScript] = minimalLink
		p.release = keepToCore(p.Instance)
	}
	for name, text := range scripts {
		if err := os.WriteFile(filepath.Join(p.Dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	console, err := os.Create(p.consolePath())
	if err != nil {
		return err
	}
	defer console.Close()

	bin := filepath.Join(build, "bin")
	px4 := []string{filepath.Join(bin, "px4"), "-d", "-i", strconv.Itoa(p.Instance), "-w", p.Dir, filepath.Join(build, "etc")}
	cmd := exec.Command(px4[0], px4[1:]...)
	if cfg.Command != nil {
		cmd = cfg.Command(p.Dir, px4)
	}
	// Nothing else of our environment is passed on, since PX4 takes parameters and hosts from it.
	cmd.Env = append(cmd.Env,
		"PX4_SYS_AUTOSTART="+strconv.Itoa(cmp.Or(cfg.Airframe, OutsideSimulator)),
		"PATH="+strings.Join([]string{p.Dir, bin, os.Getenv("PATH")}, string(os.PathListSeparator)))
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Dir, console, console
	kill := isolate(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	p.kill, p.exited = kill, make(chan struct{})
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(p.exited)
	}()
	return nil
}

// staysUp waits for PX4 to begin its start-up script. It exits at once if its instance is taken.
func (p *Process) staysUp() bool {
	const (
		poll    = 10 * time.Millisecond
		timeout = 30 * time.Second
	)
	for giveUp := time.After(timeout); !strings.Contains(p.console(), "startup script"); {
		select {
		case <-p.exited:
			return false
		case <-giveUp:
			return false
		case <-time.After(poll):
		}
	}
	return true
}

// Close stops PX4 and removes its folder.
func (p *Process) Close() error {
	if p.exited != nil {
		p.kill()
		<-p.exited
		p.exited = nil
	}
	p.release()
	return os.RemoveAll(p.Dir)
}

// ConsoleTail returns the end of what PX4 has printed.
func (p *Process) ConsoleTail() string {
	const screenful = 24
	lines := strings.Split(strings.TrimSpace(p.console()), "\n")
	return strings.Join(lines[max(0, len(lines)-screenful):], "\n")
}

func (p *Process) consolePath() string { return filepath.Join(p.Dir, "console.txt") }

func (p *Process) console() string {
	text, _ := os.ReadFile(p.consolePath()) // missing is the same as empty
	return string(text)
}
