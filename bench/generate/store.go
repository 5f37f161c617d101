package generate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	etcd "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// Where the API server keeps each kind.
const (
	nodeKeys         = "/registry/minions"
	podKeys          = "/registry/pods"
	jobKeys          = "/registry/jobs"
	jobSetKeys       = "/registry/jobset.x-k8s.io/jobsets"
	workloadKeys     = "/registry/kueue.x-k8s.io/workloads"
	flavorKeys       = "/registry/kueue.x-k8s.io/resourceflavors"
	clusterQueueKeys = "/registry/kueue.x-k8s.io/clusterqueues"
	localQueueKeys   = "/registry/kueue.x-k8s.io/localqueues"
)

// batchSize keeps a transaction under etcd's limit of 1.5 MiB.
const batchSize = 32

type object interface {
	runtime.Object
	metav1.Object
}

// store writes objects to etcd as the API server would have. That skips
// admission, validation and field management, which would take minutes.
type store struct {
	ctx    context.Context
	client *etcd.Client
	writes errgroup.Group
	batch  []etcd.Op
	err    error
}

func list[T any](s *store, keys string) ([]*T, error) {
	found, err := s.client.Get(s.ctx, keys+"/", etcd.WithPrefix())
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", keys, err)
	}
	all := make([]*T, len(found.Kvs))
	for i, kv := range found.Kvs {
		all[i] = new(T)
		if json.Valid(kv.Value) {
			err = json.Unmarshal(kv.Value, all[i])
		} else {
			_, _, err = scheme.Codecs.UniversalDeserializer().Decode(kv.Value, nil, any(all[i]).(runtime.Object))
		}
		if err != nil {
			return nil, fmt.Errorf("decode %s: %w", kv.Key, err)
		}
	}
	return all, nil
}

// put stores built-in kinds as protobuf and the others as JSON. Errors wait for finish.
func (s *store) put(keys string, o object) {
	var data []byte
	var err error
	if kinds, _, unknown := scheme.Scheme.ObjectKinds(o); unknown == nil {
		o.GetObjectKind().SetGroupVersionKind(kinds[0])
		data, err = runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), o)
	} else {
		data, err = json.Marshal(o)
	}
	s.err = errors.Join(s.err, err)
	if s.batch = append(s.batch, etcd.OpPut(path.Join(keys, o.GetNamespace(), o.GetName()), string(data))); len(s.batch) == batchSize {
		s.flush()
	}
}

func (s *store) flush() {
	batch := s.batch
	s.batch = nil
	s.writes.Go(func() error {
		_, err := s.client.Txn(s.ctx).Then(batch...).Commit()
		return err
	})
}

func (s *store) finish() error {
	s.flush()
	return errors.Join(s.err, s.writes.Wait())
}
