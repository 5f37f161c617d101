package spec

import (
	"fmt"
	"path"
)

// CheckImage checks the form of an image's name.
func CheckImage(image string) error {
	var ps Problems
	checkImage("", image, &ps)
	return ps.Err()
}

// CheckWorkingDir checks a container's working folder.
func CheckWorkingDir(dir string) error {
	if !path.IsAbs(dir) {
		return fmt.Errorf("%q is not a full path in the container, such as /workspace", dir)
	}
	return nil
}

// CheckSubmission finds the mistakes in the flags that a batch job shares with a workload.
func CheckSubmission(image, priority string, ps *Problems) {
	checkImage("docker-image", image, ps)
	checkObjectName("priority", priority, ps)
}

// CheckEnv returns the first mistake in a job's variables.
func CheckEnv(env []EnvVar) error {
	for _, v := range env {
		if err := v.check(); err != nil {
			return err
		}
	}
	return nil
}
