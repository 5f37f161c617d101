// Command kubectl is the real one, from its Go module. It is the benchmark's yardstick.
package main

import (
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"
)

func main() {
	kubectl := cmd.NewDefaultKubectlCommand()
	kubectl.SilenceErrors, kubectl.SilenceUsage = true, true
	util.CheckErr(kubectl.Execute())
}
