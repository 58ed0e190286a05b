// Package ann is a small neural-network library for learning online, one
// sample at a time, inside a loop that cannot wait for the garbage collector.
//
// It has five learners:
//
//   - [Perceptron] is a single step unit that separates two classes by a plane.
//   - [Network] has any number of sigmoid hidden layers and sigmoid, linear or
//     softmax outputs. With no hidden layer and one output it is the single
//     sigmoid unit of logistic regression.
//   - [Online] tracks a function that drifts.
//   - [Gated] learns coefficients that multiply linear terms, with replay and
//     Adam.
//   - [MLP] is the network that flies. A [Trainer] teaches it a step at each tick.
//
// A method that returns an error has changed no weight. Errors about arguments
// and files wrap [ErrShape], [ErrRange], [ErrNotFinite] or [ErrFormat].
// Randomness comes only from the seeds given, so a run can be repeated exactly.
//
// Learners keep their working storage inside, so none is safe for concurrent
// use, even to predict. Give each goroutine its own [Network.Clone].
package ann
