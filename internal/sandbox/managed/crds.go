package managed

import (
	"strconv"
	"strings"

	extensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type (
	shape  = extensions.JSONSchemaProps
	fields = map[string]shape
)

func networkCRD(on bool) object {
	return crd(on, networkGroup, "Network", extensions.ClusterScoped, record(fields{
		"type":          text("L2", "L3", "Device"),
		"parametersRef": record(fields{"group": text(), "kind": text(), "name": text()}, "group", "kind", "name"),
	}, "type"))
}

func paramSetCRD(on bool) object {
	return crd(on, networkGroup, "GKENetworkParamSet", extensions.ClusterScoped, record(fields{
		"vpc": text(), "vpcSubnet": text(), "deviceMode": text("DPDK-VFIO", "NetDevice", "RDMA"),
		"podIPv4Ranges": record(fields{"rangeNames": list(text())}, "rangeNames"),
	}))
}

func rayClusterCRD(on bool) object {
	count, params := shape{Type: "integer"}, textMap()
	return crd(on, "ray.io", "RayCluster", extensions.NamespaceScoped, record(fields{
		"rayVersion":    text(),
		"headGroupSpec": record(fields{"rayStartParams": params, "template": record(nil)}, "template"),
		"workerGroupSpecs": list(record(fields{
			"groupName": text(), "replicas": count, "minReplicas": count, "maxReplicas": count, "numOfHosts": count,
			"rayStartParams": params, "template": record(nil),
		}, "groupName", "template")),
	}, "headGroupSpec"))
}

func checkpointCRD(on bool) object {
	return crd(on, "checkpointing.gke.io", "CheckpointConfiguration", extensions.ClusterScoped, record(fields{
		"cloudStorageBucketName": text(), "inMemoryVolumeSize": text(), "nodeSelector": textMap(), "tolerations": list(record(nil)),
	}, "cloudStorageBucketName"))
}

func crd(on bool, group, kind string, scope extensions.ResourceScope, spec shape) object {
	plural := strings.ToLower(kind) + "s"
	return object{
		on: on, resource: extensions.SchemeGroupVersion.WithResource("customresourcedefinitions"), name: plural + "." + group, lasting: true,
		value: &extensions.CustomResourceDefinition{
			TypeMeta: metav1.TypeMeta{Kind: "CustomResourceDefinition"},
			Spec: extensions.CustomResourceDefinitionSpec{
				Group: group, Scope: scope, Names: extensions.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
				Versions: []extensions.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Subresources: &extensions.CustomResourceSubresources{Status: &extensions.CustomResourceSubresourceStatus{}},
					Schema: &extensions.CustomResourceValidation{
						OpenAPIV3Schema: &shape{Type: "object", Properties: fields{"spec": spec, "status": record(nil)}},
					},
				}},
			},
		},
	}
}

// record is an object with these fields, and any others.
func record(known fields, required ...string) shape {
	return shape{Type: "object", Properties: known, Required: required, XPreserveUnknownFields: new(true)}
}

func list(item shape) shape {
	return shape{Type: "array", Items: &extensions.JSONSchemaPropsOrArray{Schema: &item}}
}

func textMap() shape {
	return shape{Type: "object", AdditionalProperties: &extensions.JSONSchemaPropsOrBool{Allows: true, Schema: new(text())}}
}

// text is a string, which is one of the choices if there are any.
func text(choices ...string) shape {
	s := shape{Type: "string"}
	for _, choice := range choices {
		s.Enum = append(s.Enum, extensions.JSON{Raw: []byte(strconv.Quote(choice))})
	}
	return s
}
