package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/mavlink/params"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/gains"
)

type applyFlags struct {
	apply, undo string
	link        linkFlags
}

// applyOnly names the flags that go with --apply.
var applyOnly = []string{"connect", "key", "wait", "undo"}

func (f *applyFlags) register(cmd *cobra.Command) {
	var link cobra.Command
	f.link.register(&link)
	flags := cmd.Flags()
	flags.AddFlagSet(link.Flags()) // but for --system, which a log has too
	flags.Var(pathIn(&f.apply), "apply", "set the gains in this `file` on a disarmed vehicle")
	flags.Var(newPathIn(&f.undo), "undo", "with --apply, save the old values in this new `file` (default: beside that one, named by the time)")
}

// applied is the result of --apply.
type applied struct {
	Changes []gains.Change `json:"changes"`
	Undo    string         `json:"undo,omitempty"`
}

func (f *applyFlags) applyFile(cmd *cobra.Command, system uint8, asJSON bool) error {
	file, err := params.Load(f.apply)
	if err != nil {
		return err
	}
	if f.undo == "" {
		f.undo = strings.TrimSuffix(f.apply, filepath.Ext(f.apply)) + time.Now().Format("-undo-20060102-150405") + parametersExtension
	}
	undo, err := createNew("--undo", f.undo)
	if err != nil {
		return err
	}
	f.link.system = system
	v, err := f.link.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer v.Close()
	if err := fitToChange(v.Status()); err != nil {
		return err
	}
	change, err := params.Plan(cmd.Context(), v, v.Status().System, file, gains.Ranges())
	if err != nil {
		return err
	}
	result, text := applied{Changes: []gains.Change{}}, "The vehicle has these values already."
	for _, name := range change.Names() {
		result.Changes = append(result.Changes, gains.Change{Name: name, Present: change.From[name], Proposed: change.To[name]})
	}
	if len(result.Changes) > 0 {
		if err := makeChange(cmd, v, change, undo); err != nil {
			return err
		}
		result.Undo, text = f.undo, fmt.Sprintf("Set %d parameters, and read them back. To undo that, apply %s.", len(result.Changes), f.undo)
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), result)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

func fitToChange(s px4.Status) error {
	switch {
	case !s.PX4 || !s.Multicopter:
		return errors.New("the vehicle is not a PX4 multicopter, so nothing was changed")
	case s.Armed:
		return errors.New("the vehicle is armed, so nothing was changed: land and disarm it first")
	}
	return nil
}

// makeChange lists a change, asks, saves its undoing and makes it.
func makeChange(cmd *cobra.Command, v *px4.Vehicle, change *params.Change, undo *newFile) error {
	const (
		timeout      = 30 * time.Second // with a link that has failed halfway
		heartbeatGap = 1200 * time.Millisecond
		saveDelay    = 2500 * time.Millisecond // that PX4 may take to store the last of the values
	)
	table := newTable(cmd.ErrOrStderr())
	for _, name := range change.Names() {
		fmt.Fprintf(table, "%s\t%s\t→ %s\n", name, params.Format(change.From[name]), params.Format(change.To[name]))
	}
	fmt.Fprintf(table, "Make these changes on system %d? [y/N] ", v.Status().System)
	if err := table.Flush(); err != nil {
		return err
	}
	if !confirmed(cmd.Context(), cmd.InOrStdin()) {
		return errors.Join(errors.New("nothing was changed"), context.Cause(cmd.Context()))
	}
	// Someone may have armed it while we asked, and the last heartbeat may be a second old.
	if err := v.Sleep(cmd.Context(), heartbeatGap); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err := fitToChange(v.Status()); err != nil {
		return err
	}
	old := change.Undo()
	old.Note = "The values from before flightctl changed them."
	if err := fill(undo, old.Write); err != nil {
		return fmt.Errorf("nothing was changed, since the old values could not be saved: %w", err)
	}
	ctx, stop := endFlightOnSignals(cmd.Context())
	defer stop()
	err := change.Apply(ctx, v, timeout)
	if errors.Is(err, params.ErrMixed) {
		return fmt.Errorf("%w: restore the link, and apply %s", err, undo.path)
	}
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*saveDelay)
	defer cancel()
	_ = v.Sleep(saving, saveDelay) // the values are set, whether or not its clock is heard
	return err
}
