apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    slipway.dev/user: user
  labels:
    kueue.x-k8s.io/queue-name: multislice-queue
    slipway.dev/batch: shell
  name: job-0
  namespace: default
spec:
  backoffLimit: 0
  completionMode: Indexed
  completions: 1
  parallelism: 1
  suspend: true
  template:
    metadata: {}
    spec:
      containers:
      - command:
        - sh
        - -c
        - trap 'exit 0' TERM; while :; do sleep 3600 & wait $!; done
        image: busybox:1.37
        name: main
        resources: {}
        volumeMounts:
        - mountPath: /dev/shm
          name: dshm
        workingDir: /work
      priorityClassName: medium
      restartPolicy: Never
      volumes:
      - emptyDir:
          medium: Memory
        name: dshm
  ttlSecondsAfterFinished: 43200
