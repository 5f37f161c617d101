package catalog

// LabelCube tells apart the cubes that super-slicing joins. Only their nodes have it.
const LabelCube = "cloud.google.com/gke-tpu-partition-4x4x4-id"

// Cube returns the shape of the cubes that can be joined into this one, which may be a single cube. It is zero if there are none.
func (s Shape) Cube() Shape {
	cube, _ := Identify(s.MachineType, "4x4x4", 0)
	if !cube.SuperSlicing || s.Chips()%cubeChips != 0 {
		return Shape{}
	}
	return cube
}

// CubePolicyName returns xpk's name for the workload policy of cubes, under which GKE makes the machines and leaves them unjoined.
func (s Shape) CubePolicyName() string {
	return s.DeviceType + "-" + s.Topology + "-ss-placement-policy"
}
