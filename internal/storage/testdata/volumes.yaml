apiVersion: v1
kind: PersistentVolume
metadata:
  name: data-pv
spec:
  accessModes:
  - ReadWriteMany
  capacity:
    storage: 64Gi
  claimRef:
    name: data-pvc
    namespace: default
  csi:
    driver: gcsfuse.csi.storage.gke.io
    volumeAttributes:
      gcsfuseLoggingSeverity: warning
      gcsfuseMetadataPrefetchOnMount: "true"
      hostNetworkPodKSA: "true"
    volumeHandle: my-data
  mountOptions:
  - implicit-dirs
  persistentVolumeReclaimPolicy: Retain
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-pvc
  namespace: default
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 64Gi
  storageClassName: ""
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: home-pv.vision
spec:
  accessModes:
  - ReadWriteMany
  capacity:
    storage: 2560Gi
  claimRef:
    name: home-pvc
    namespace: vision
  csi:
    driver: filestore.csi.storage.gke.io
    volumeAttributes:
      ip: 10.0.0.2
      volume: share1
    volumeHandle: projects/p/locations/us-east5/instances/home/volumes/share1
  persistentVolumeReclaimPolicy: Retain
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: home-pvc
  namespace: vision
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 2560Gi
  storageClassName: ""
