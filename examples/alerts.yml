# Prometheus's alert rules for `coldwatch monitor --listen`. List this file under rule_files.
groups:
  - name: coldwatch
    rules:
      - alert: LlmRoleHasNoReplica
        expr: coldwatch_deployment_serving_replicas == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Nothing serves in {{ $labels.deployment }} {{ $labels.role }}."
      - alert: LlmServiceInTrouble
        expr: coldwatch_service_state{state=~"failed|stuck|unhealthy"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.host }}/{{ $labels.service }} is {{ $labels.state }}."
      - alert: LlmServiceRestartsOften
        expr: increase(coldwatch_service_restarts_total[30m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }}/{{ $labels.service }} keeps restarting."
      - alert: LlmRequestsFailing
        expr: coldwatch_service_finding{finding=~"requests_failing|kv_transfer_failing"} == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }}/{{ $labels.service }} has {{ $labels.finding }}."
      - alert: LlmCheckFailed
        expr: coldwatch_service_check_passed == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }}/{{ $labels.service }} does not have the expected {{ $labels.key }}."
      - alert: LlmHostUnreachable
        expr: coldwatch_host_up == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "coldwatch cannot reach {{ $labels.host }}."
      - alert: LlmGpuFault
        expr: coldwatch_gpu_fault == 1
        labels:
          severity: critical
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} is lost or needs a reset."
      - alert: ColdwatchIsSilent
        expr: absent(coldwatch_host_up)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "coldwatch monitor gives no metrics, so no other alert of its can fire."
