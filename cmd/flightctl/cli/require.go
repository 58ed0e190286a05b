package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/internal/feature/require"
)

// addRequire gives --require to cmd and to each command below it, if it has --json.
func addRequire(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		addRequire(child)
	}
	work := cmd.RunE
	if work == nil || cmd.Flags().Lookup("json") == nil {
		return
	}
	texts := cmd.Flags().StringArray("require", nil, "exit 1 unless the JSON result meets this `condition`, such as 'FIELD<0.05'; implies --json, and may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(*texts) == 0 {
			return work(cmd, args)
		}
		conditions := make([]require.Condition, len(*texts))
		for i, text := range *texts {
			var err error
			if conditions[i], err = require.Parse(text); err != nil {
				return usageError{fmt.Errorf("--require: %w", err)}
			}
		}
		if err := cmd.Flags().Set("json", "true"); err != nil {
			return err
		}
		var result bytes.Buffer
		cmd.SetOut(io.MultiWriter(cmd.OutOrStdout(), &result))
		err := work(cmd, args)
		if err != nil && result.Len() == 0 {
			return err
		}
		return errors.Join(err, require.Check(result.Bytes(), conditions))
	}
}
