package adaptive

import "github.com/flightctl/flightctl/controller/law"

// The factors that flightctl tune --fleet found, on motors and with --body-rates.

var defaults = map[string]law.Factors{
	"baseline_attitude_per_s":     {0.4, 0.4},
	"baseline_rate_per_s":         {1, 0.1},
	"baseline_lead":               {0.7, 0.3},
	"baseline_yaw_per_s":          {0.5, 0.5},
	"baseline_yaw_rate_per_s":     {0.8, 0.1},
	"baseline_gyro_jitter_rad_s2": {2, 2},
	"baseline_hidden_delay_s":     {0.012, 0.012},
	"baseline_lean_rad_s":         {0.7, 0.7},
	"baseline_position_per_s":     {0.08, 0.08},
	"baseline_velocity_per_s":     {0.17, 0.2},
	"baseline_height_per_s":       {0.15, 0.15},
	"baseline_climb_per_s":        {0.4, 0.4},
	"first_integral":              {0.2, 0.05},
	"peak_sensitivity":            {3.1, 2.6},
	"activity_price":              {0.3, 0.7},
	"free_activity_per_s":         {0.5, 0.5},
	"lean_share":                  {1.1, 0.8},
	"lean_activity_per_s":         {1.2, 0.8},
	"velocity_share":              {0.75, 0.65},
	"position_share":              {0.5, 0.4},
	"lift_bandwidth_rad_s":        {1, 1},
}
