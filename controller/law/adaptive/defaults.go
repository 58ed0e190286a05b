package adaptive

import "github.com/flightctl/flightctl/controller/law"

// The factors that flightctl tune --fleet found, on motors and with --body-rates.

var defaults = map[string]law.Factors{
	"baseline_attitude_per_s":     {0.66, 1.05},
	"baseline_rate_per_s":         {1.7, 1.09},
	"baseline_lead":               {0.85, 0.92},
	"baseline_delay_lead":         {0.6, 0.01},
	"baseline_yaw_per_s":          {0.988, 0.699},
	"baseline_yaw_rate_per_s":     {1.01, 0.381},
	"baseline_gyro_jitter_rad_s2": {0.015, 0.011},
	"baseline_hidden_delay_s":     {0.008, 0.016},
	"baseline_least_stiffness":    {22, 30},
	"baseline_lean_rad_s":         {0.58, 1.35},
	"baseline_position_per_s":     {0.056, 0.088},
	"baseline_velocity_per_s":     {0.24, 0.55},
	"baseline_height_per_s":       {0.44, 0.267},
	"baseline_climb_per_s":        {0.749, 0.809},
	"first_integral":              {0.13, 0.21},
	"peak_sensitivity":            {2, 1.68},
	"activity_price":              {0.336, 0.323},
	"free_activity_per_s":         {1.23, 1.6},
	"lean_share":                  {1.1, 1.1},
	"lean_activity_per_s":         {1.48, 0.72},
}
