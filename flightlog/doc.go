// Package flightlog reads, records and replays flight logs.
//
// [Open] turns a PX4 ULog, a MAVLink telemetry log or a CSV file into one stream
// of [Sample] values, in the frames and units of package flight. Each signal
// comes at its own rate, in time order, and nothing is interpolated, so no value
// is known before it was in flight. [Latest] gathers the stream into the state
// at one moment, and [Describe] sums a log up.
//
// Reading takes memory that does not grow with the file. A cut or damaged file
// gives every sample that survived, and one warning in its [Info].
package flightlog
