# Prometheus alert rules for mayfly. They expect its nodes to be scraped as the job "mayfly".
# docs/monitoring.md says what to do about each.
# deploy/alerts.yml and its copy in the Helm chart, files/alerts.yml, must stay the same.
groups:
  - name: mayfly
    rules:
      - alert: MayflyDown
        expr: up{job="mayfly"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      # Shards may share a group's name. A member that came back empty does not know its shard until
      # it has synced, and must not pass for a group of its own.
      - alert: MayflyNoPrimary
        expr: >
          max by (job, group, cluster_id, shard) (
            mayfly_primary * on (job, instance) group_left (group, cluster_id, shard)
            (mayfly_info unless (mayfly_info{shard=""} and on (job, instance) mayfly_cluster_in_doubt == 1))
          ) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No node takes writes for the group '{{ $labels.group }}'{{ with $labels.shard }} of shard {{ . }}{{ end }}."

      - alert: MayflyShardInDoubt
        expr: mayfly_cluster_in_doubt == 1 and on (job, instance) mayfly_primary == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The group of {{ $labels.instance }} serves no key until a controller confirms it."

      - alert: MayflyShardUnheard
        expr: >
          count by (job, cluster_id, shard) (
            (mayfly_shard_heard == 0) * on (job, instance) group_left (cluster_id) mayfly_info
          )
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The primary of shard {{ $labels.shard }} is not heard by {{ $value }} of the nodes."

      # A failover may abort one move, and the controller then opens another.
      - alert: MayflyMovesFailing
        expr: increase(mayfly_cluster_moves_failed_total[15m]) > 2.5 and on (job, instance) mayfly_primary == 1
        labels: {severity: warning}
        annotations:
          summary: "Moves of slots keep failing on {{ $labels.instance }}. mayflyctl doctor says why."

      - alert: MayflyMemberOutOfContact
        expr: mayfly_member_in_contact == 0 and on (job, instance) mayfly_primary == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The primary {{ $labels.instance }} does not hear {{ $labels.member }}."

      - alert: MayflyMemberUnhealthy
        expr: mayfly_failover_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not take over now. mayflyctl doctor says why."

      - alert: MayflyClockSkew
        expr: abs(mayfly_clock_skew_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is {{ $value | humanizeDuration }} from its group's or primary's."

      - alert: MayflyDataSetAside
        expr: increase(mayfly_set_aside_syncs_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has dropped writes that its primary lacked, and kept a copy."

      - alert: MayflyCertificateExpiring
        expr: mayfly_tls_certificate_expiry_time - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within two weeks."

      # increase() extrapolates, so that three elections come to a little over 3.
      - alert: MayflyFrequentElections
        expr: increase(mayfly_failover_elections_total[15m]) > 3.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has seen over 3 new primaries in 15 minutes."

      - alert: MayflyReplicaLinkDown
        expr: mayfly_master_link_ok == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no link to a primary, and its data grows stale."

      - alert: MayflyReplicaLagging
        expr: mayfly_replica_lag_bytes > on (job, instance) group_left mayfly_repl_backlog_size
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.replica }} is {{ $value | humanize1024 }}B behind {{ $labels.instance }}."

      - alert: MayflyAofFailing
        expr: mayfly_aof_last_write_ok == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its AOF."

      - alert: MayflySnapshotFailing
        expr: mayfly_rdb_last_bgsave_ok == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The last snapshot of {{ $labels.instance }} failed."

      # A node forgets its last backup when it restarts, so the rule looks back.
      - alert: MayflyBackupTooOld
        expr: >
          time() - max by (job, group) (
            (max_over_time(mayfly_last_backup_time[14d]) > 0)
            * on (job, instance) group_left (group) mayfly_info
          ) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "The last backup of the group '{{ $labels.group }}' was taken {{ $value | humanizeDuration }} ago."

      - alert: MayflyOutOfMemory
        expr: rate(mayfly_errors_total{code="OOM"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes, since it is full and may evict nothing."

      - alert: MayflyExpiryLagging
        expr: mayfly_expiry_lag_seconds > 10 and on (job, instance) mayfly_primary == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still holds keys that expired {{ $value | humanizeDuration }} ago."

      - alert: MayflyTooSmall
        expr: >
          mayfly_estimated_hit_ratio{scale="2"}
          - ignoring (scale) mayfly_estimated_hit_ratio{scale="1"} > 0.1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Twice the memory would add {{ $value | humanizePercentage }} to the hit ratio of {{ $labels.instance }}."

      - alert: MayflySlowCommands
        expr: >
          histogram_quantile(0.99, sum by (job, instance, le) (rate(mayfly_command_duration_seconds_bucket[5m])))
          > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One command in 100 runs for over 10 ms on {{ $labels.instance }}."

      - alert: MayflyNearMaxClients
        expr: mayfly_connected_clients / mayfly_maxclients > 0.9
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at {{ $value | humanizePercentage }} of maxclients."
