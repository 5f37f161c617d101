package controlplane

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// crdQuiet is how long no CRD must have been added before an install counts as over.
const crdQuiet = 2 * time.Second

func crdResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
}

// collectGarbage runs the garbage collector as a process of its own, and starts
// it afresh when CRDs have been added. By itself it looks for new kinds every
// 30 seconds, with no setting to change that, and until then a deleted JobSet
// would keep its Jobs and its quota. That is the whole life of many a sandbox.
func (p *Plane) collectGarbage() {
	client, err := metadata.NewForConfig(p.Config)
	if err != nil {
		p.end(err)
		return
	}
	settled := time.NewTimer(crdQuiet)
	defer settled.Stop()
	crds := metadatainformer.NewFilteredMetadataInformer(client, crdResource(), "", 0, nil, nil).Informer()
	if _, err := crds.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { settled.Reset(crdQuiet) },
	}); err != nil {
		p.end(err)
		return
	}
	go crds.RunWithContext(p.active)

	awaitSettled := func() bool {
		select {
		case <-settled.C:
			return true
		case <-p.active.Done():
			return false
		}
	}
	for again := awaitSettled(); again; {
		ctx, stop := context.WithCancel(p.active)
		p.keep(ctx, garbageCollector())
		again = awaitSettled()
		stop()
	}
}
