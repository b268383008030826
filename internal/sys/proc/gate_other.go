//go:build !linux || !(amd64 || arm64)

package proc

func fastGate() (gateStarter, bool) { return nil, false }
