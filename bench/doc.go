// Package bench measures the built binary beside nginx, on loopback. It holds
// only benchmarks: "make bench" runs them, and docs/performance.md explains them.
//
// Machines are noisy, so each result is a ratio between two loads that take
// turns. The server has one core and wrk the other, and whichever server is
// waiting its turn is suspended, so that it does no work in the other's time.
package bench
