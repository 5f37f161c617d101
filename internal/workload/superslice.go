package workload

import (
	"cmp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// joined reports whether each of the job's slices is put together from cubes.
func (j job) joined() bool { return j.facts.Within.SuperSlicing }

// askForCubes has Kueue choose whole cubes, all in one block. The slice controller's webhook would
// write the same, and with them the job's pods are checked, and shown, as they will be.
func (j job) askForCubes(rj *jobset.ReplicatedJob) error {
	for flag, level := range map[string]string{"require-topology": j.RequireTopology, "prefer-topology": j.PreferTopology} {
		if level != "" && spec.TopologyLabel(level) != catalog.LabelTopologyBlock {
			return problem(flag, "a job on joined cubes always takes whole cubes of one block; leave this out")
		}
	}
	meta := &rj.Template.Spec.Template.ObjectMeta
	metav1.SetMetaDataAnnotation(meta, kueue.PodSetRequiredTopologyAnnotation, catalog.LabelTopologyBlock)
	metav1.SetMetaDataAnnotation(meta, kueue.PodSetSliceRequiredTopologyAnnotation, catalog.LabelCube)
	metav1.SetMetaDataAnnotation(meta, kueue.PodSetSliceSizeAnnotation, strconv.Itoa(j.facts.Within.VMsPerSlice))
	return nil
}

// checkJoinedName leaves room for the rest of the name of the slice that Compute Engine makes for the
// job: the namespace, "-jobset-", and what Kueue and GKE add. The count is xpk's.
func (j job) checkJoinedName() error {
	const added = len("-jobset-") + 11 + 9
	limit := validation.DNS1035LabelMaxLength - added - len(j.facts.Namespace)
	switch {
	case !j.joined() || len(j.Name) <= limit:
		return nil
	case limit < 1:
		return problem("namespace", "a slice of joined cubes is named after its namespace, and %s leaves no room for the job's name; use a shorter one", j.facts.Namespace)
	}
	return problem("workload", "%q has %d characters and the limit here is %d, because Compute Engine names the joined slice after the job and its namespace",
		j.Name, len(j.Name), limit)
}

// cubesOrNot keeps the pools that are cubes for a job that joins them, and the others for one that does not.
// Only the policy that slipway and xpk make is known by its name.
func (j job) cubesOrNot(pools []Pool) []Pool {
	isCube := func(p Pool) bool { return p.Policy == j.shape.CubePolicyName() }
	if !slices.ContainsFunc(pools, isCube) {
		return pools
	}
	return slices.DeleteFunc(slices.Clone(pools), func(p Pool) bool { return isCube(p) != j.joined() })
}

// checkBlocks refuses a job that has more cubes than any one block.
func (j job) checkBlocks(pools []Pool) error {
	if !j.joined() || pools == nil {
		return nil
	}
	cubes, most := map[spec.Reservation]int{}, 0
	for _, p := range j.onWhole().cubesOrNot(pools) {
		if !p.holds(j.facts.Within) || !p.offers(j.Workload) {
			continue
		}
		block, _ := spec.ParseReservation(p.Reservation)
		block.SubBlock = ""
		cubes[block]++
		most = max(most, cubes[block])
	}
	if need := cmp.Or(j.Slices, 1) * j.shape.Chips() / j.facts.Within.Chips(); need > most {
		return spec.Invalidf("the job needs %d cubes in one block, and the cluster's largest block has %d. Ask for less, or add cubes with `slipway cluster create --num-cubes`", need, most)
	}
	return nil
}
