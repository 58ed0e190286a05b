// Package flightlog reads, records and replays flight logs.
//
// It is the front of the packages below it, and has what most programs need:
// [Open] for the samples of any log, [Verify] to make a recording a regression
// test, and [LoadTrajectory] for a path to fly.
//
//   - reader: ULog, tlog and CSV as one stream of samples, column maps and export
//   - record: recordings and weights files
//   - replay: a recording's law, run again
//   - trace: a log for several passes, in bounded memory
//   - identify: a vehicle from its log
//   - forecast: the learner beside a log's commands
package flightlog
