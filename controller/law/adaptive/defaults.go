package adaptive

import "github.com/flightctl/flightctl/controller/law"

// The factors that flightctl tune --fleet found, on motors and with --body-rates.

var defaults = map[string]law.Factors{
	"baseline_attitude_per_s":     {0.497, 0.7},
	"baseline_rate_per_s":         {1.05, 0.1},
	"baseline_lead":               {0.92, 0.3},
	"baseline_yaw_per_s":          {1.3, 1.2},
	"baseline_yaw_rate_per_s":     {0.835, 0.1},
	"baseline_gyro_jitter_rad_s2": {0.00483, 0.006},
	"baseline_hidden_delay_s":     {0.004, 0.005},
	"baseline_lean_rad_s":         {0.8, 1},
	"baseline_position_per_s":     {0.11, 0.14},
	"baseline_velocity_per_s":     {0.22, 0.35},
	"baseline_height_per_s":       {0.22, 0.22},
	"baseline_climb_per_s":        {0.7, 0.6},
	"first_integral":              {0.1, 0.05},
	"peak_sensitivity":            {5.5, 3},
	"activity_price":              {0.305, 0.3},
	"free_activity_per_s":         {0.454, 0.5},
	"lean_share":                  {1, 0.8},
	"lean_activity_per_s":         {1.2, 0.8},
	"velocity_share":              {0.75, 0.75},
	"position_share":              {0.5, 0.5},
	"lift_bandwidth_rad_s":        {1, 1},
}
