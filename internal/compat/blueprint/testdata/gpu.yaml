blueprint_name: gpus
vars: {project_id: demo-project, deployment_name: gpus, region: us-central1, zones: [us-central1-b, us-central1-c]}
deployment_groups:
  - group: network
    modules:
      - id: home
        source: modules/network/pre-existing-vpc
        settings: {project_id: host-project, network_name: shared, subnetwork_name: nodes}
      - id: hosts
        source: modules/network/multivpc
        settings: {network_count: 1, subnetwork_cidr_suffix: 20, enable_cloud_nat: false, enable_iap_ssh_ingress: false}
      - id: rdma
        source: modules/network/gpu-rdma-vpc
        settings:
          network_name: gpus-rdma
          network_profile: https://www.googleapis.com/compute/beta/projects/demo-project/global/networkProfiles/us-central1-b-vpc-roce
          subnetworks_template: {name_prefix: gpus-rdma, count: 2, ip_range: 192.168.128.0/18, region: $(vars.region)}
      - id: spare
        source: modules/network/vpc
  - group: cluster
    modules:
      - id: cluster
        source: modules/scheduler/gke-cluster
        use: [home]
        settings:
          name_suffix: east
          additional_networks: $(concat(hosts.additional_networks, rdma.subnetwork_interfaces_gke))
          k8s_network_names: {gvnic_prefix: host, rdma_prefix: roce-, rdma_start_index: 1}
          version_prefix: "1.30."
          enable_dcgm_monitoring: false
          monitoring_components: [SYSTEM_COMPONENTS]
      - id: h200
        source: modules/compute/gke-node-pool
        use: [cluster]
        settings:
          machine_type: a3-ultragpu-8g
          static_node_count: 4
          num_node_pools: 2
          spot: true
          placement_policy: {type: COMPACT}
          guest_accelerator: [{type: nvidia-h200-141gb, count: 8, gpu_partition_size: 1g.18gb}]
          additional_networks: $(concat(hosts.additional_networks, rdma.subnetwork_interfaces_gke))
      - id: flex
        source: modules/compute/gke-node-pool
        use: [cluster]
        settings:
          machine_type: g2-standard-12
          zones: [us-central1-b]
          enable_queued_provisioning: true
          autoscaling_total_max_nodes: 8
          max_run_duration: 3600
      - id: Build_Farm
        source: modules/compute/gke-node-pool
        use: [cluster]
        settings:
          zones: [us-central1-b]
          autoscaling_total_min_nodes: 1
          autoscaling_total_max_nodes: 5
          kubernetes_labels: {role: build}
          taints: [{key: build, value: true, effect: NO_SCHEDULE}]
      - id: t4
        source: modules/compute/gke-node-pool
        use: [cluster]
        settings: {machine_type: n1-standard-8, guest_accelerator: [{type: nvidia-tesla-t4, count: 1}]}
      - id: nvidia
        source: modules/management/kubectl-apply
        use: [cluster]
        settings:
          gpu_operator: {install: true, version: v25.3.0}
          nvidia_dra_driver: {install: false}
          kueue: {config_path: queues.yaml.tftpl}
