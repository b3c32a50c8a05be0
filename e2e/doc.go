// Package e2e tests the built program as an operator meets it: real processes
// on loopback that are killed, starved of disk and cut off from their database.
// It runs on Linux. The long versions are
//
//	go test ./e2e -long -kills=100 -failovers=5 -timeout=30m -v
package e2e
