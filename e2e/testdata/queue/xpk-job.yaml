# A job as xpk submits it: limits only, and no word of topology-aware scheduling.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: from-xpk
  labels: {kueue.x-k8s.io/queue-name: multislice-queue, xpk.google.com/workload: from-xpk}
  annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool}
spec:
  replicatedJobs:
  - name: slice-job
    replicas: 2
    template:
      spec:
        parallelism: 4
        completions: 4
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            priorityClassName: medium
            hostNetwork: true
            nodeSelector: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 4x4}
            tolerations: [{key: google.com/tpu, operator: Exists}]
            containers:
            - name: jax-tpu
              image: python:3.12
              command: [bash, -c, "true"]
              resources: {limits: {google.com/tpu: 4}}
