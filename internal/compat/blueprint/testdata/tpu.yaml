blueprint_name: lab
vars:
  project_id: demo-project
  deployment_name: lab
  region: us-east5
  zone: $(vars.region)-b
  num_slices: 2
  labels: {team: vision}
  queues: $(ghpc_stage("queues.yaml.tftpl"))
  bucket_name:
  ips_per_nat: 4
terraform_backend_defaults: {type: gcs}
deployment_groups:
  - group: primary
    modules:
      - id: net
        source: modules/network/vpc
        settings:
          mtu: 8244
          enable_iap_ssh_ingress: false
          secondary_ranges_list:
            - subnetwork_name: lab-primary-subnet
              ranges:
                - {range_name: pods, ip_cidr_range: 10.4.0.0/14}
                - {range_name: services, ip_cidr_range: 10.0.32.0/20}
          firewall_rules:
            - name: lab-metrics
              ranges: [10.128.0.0/9]
              allow: [{protocol: tcp, ports: [9090, 9100-9110]}, {protocol: icmp}]
            - name: lab-bastion
              ranges: [0.0.0.0/0]
              target_tags: [bastion]
              allow: [{protocol: tcp, ports: [22]}]
      - id: data
        source: modules/file-system/cloud-storage-bucket
        settings: {name_prefix: $(vars.bucket_name)}
      - id: cluster
        source: modules/scheduler/gke-cluster
        use: [net]
        settings:
          enable_pathways_for_tpus: true
          enable_private_endpoint: false
          enable_gcsfuse_csi: true
          namespace: research
          version_prefix: "1.34."
          master_authorized_networks: [{cidr_block: 203.0.113.0/24}]
          maintenance_start_time: "03:00"
      - {id: home_fs, source: modules/file-system/filestore, use: [net], settings: {local_mount: /home}}
      - {id: home-pv, source: modules/file-system/gke-persistent-volume, use: [cluster, home_fs]}
      - id: corpus
        source: modules/file-system/pre-existing-network-storage
        settings: {fs_type: gcsfuse, remote_mount: lab-corpus, local_mount: /corpus}
      - {id: corpus-pv, source: modules/file-system/gke-persistent-volume, use: [cluster, corpus], settings: {namespace: default}}
      - {id: data-pv, source: modules/file-system/gke-persistent-volume, use: [cluster, data]}
      - id: policy
        source: modules/compute/resource-policy
        settings:
          name: lab-policy
          workload_policy: {type: HIGH_THROUGHPUT, accelerator_topology: 2x2x2}
      - id: chips
        source: github.com/GoogleCloudPlatform/cluster-toolkit//modules/compute/gke-node-pool?ref=v1.95.0
        use: [cluster, policy]
        settings:
          name: chips
          machine_type: tpu7x-standard-4t
          zones: [$(vars.zone)]
          disk_size_gb: 150
          labels: {pool: chips}
          reservation_affinity:
            consume_reservation_type: SPECIFIC_RESERVATION
            specific_reservations: [{name: big/reservationBlocks/b1, project: owner}]
      - id: addons
        source: modules/management/kubectl-apply
        use: [cluster]
        settings:
          kueue:
            install: true
            version: 0.17.1
            controller_cpu: 4
            config_path: $(vars.queues)
            config_template_vars:
              accelerator: $(chips.tpu_accelerator_type)
              chips: $(vars.num_slices * chips.node_count_static * chips.tpu_chips_per_node)
              namespace: $(cluster.namespace)
          jobset: {install: true}
          apply_manifests:
            - source: mount.yaml.tftpl
              template_vars: {bucket: $(data.gcs_bucket_name)}
