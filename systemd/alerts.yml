# Example Prometheus alert rules, for a scrape job named "cinenode".
groups:
  - name: cinenode
    rules:
      - alert: CinenodeDown
        expr: up{job="cinenode"} == 0 or cinenode_healthy == 0
        for: 5m
        annotations: {summary: "cinenode, or its {{ $labels.part }}, is down"}
      - alert: CinenodeJobStuck
        expr: cinenode_oldest_job_seconds > 5400
        annotations: {summary: "A study has waited for over 90 minutes"}
      - alert: CinenodeJobFailed
        expr: cinenode_jobs{state="failed"} > 0
        annotations: {summary: "A study failed, and has not been run again"}
      - alert: CinenodeResultsNotLeaving
        expr: cinenode_results_stopped{reason!~"paused|old_study|correction|comparison|restored|no_accession|no_patient_id"} == 1
        for: 10m
        annotations: {summary: "Results are not leaving for {{ or $labels.destination `any destination` }}: {{ $labels.reason }}"}
      - alert: CinenodeResultsHeld
        expr: cinenode_results_stopped{reason=~"paused|old_study|correction|comparison|restored|no_accession|no_patient_id"} == 1
        for: 30m
        annotations: {summary: "Results are being held for {{ $labels.destination }}: {{ $labels.reason }}"}
      - alert: CinenodeOutboxOld
        expr: cinenode_outbox_oldest_seconds > 1800 or cinenode_outbox_objects{state="failed"} > 0
        annotations: {summary: "Results are not reaching {{ $labels.destination }}"}
      - alert: CinenodeDiskLow
        expr: cinenode_disk_free_bytes < 4e9
        for: 10m
        annotations: {summary: "Retention cannot free enough space"}
      - alert: CinenodeSenderSilent
        expr: time() - cinenode_sender_last_image_timestamp_seconds > 4 * 86400
        annotations: {summary: "{{ $labels.calling_ae }} has sent nothing for four days"}
      - alert: CinenodeBackendFellBack
        expr: cinenode_backend_failures > 0
        annotations: {summary: "The GPU failed its start-up check, and a slower back end is in use"}
