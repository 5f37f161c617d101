blueprint_name: addons
vars: {project_id: demo-project, deployment_name: addons, region: us-east5}
deployment_groups:
  - group: primary
    modules:
      - id: ours
        source: modules/scheduler/pre-existing-gke-cluster
        settings: {cluster_name: research}
      - id: theirs
        source: modules/scheduler/pre-existing-gke-cluster
        settings: {cluster_name: other}
      - id: first
        source: modules/management/kubectl-apply
        use: [ours]
        settings:
          kueue: {install: true, wait: true, enable_pathways_for_tpus: true}
          jobset: {install: true, version: v0.7.2}
          apply_manifests:
            - {source: "https://example.com/crds.yaml", wait_for_rollout: false}
            - {source: old.yaml, enable: false}
      - id: second
        source: modules/management/kubectl-apply
        use: [ours]
        settings:
          kueue: {install: true, version: 0.16.0}
          cert_manager: {install: true}
          service_account_annotations:
            trainer: {namespace: default, gcp_service_account_email: trainer@demo-project.iam.gserviceaccount.com}
          apply_manifests:
            - name: settings
              namespace: tools
              content: |
                apiVersion: v1
                kind: ConfigMap
                metadata: {name: $(vars.deployment_name)}
                data: {started: "\$(date)"}
      - id: elsewhere
        source: modules/management/kubectl-apply
        use: [theirs]
        settings: {gpu_operator: {install: true}}
