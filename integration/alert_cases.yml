# For `promtool test rules`: the alerts that join series fire for the right nodes, and only those.
rule_files: [../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'mayfly_info{job="mayfly", instance="a", group="g"}', values: 1+0x20}
      - {series: 'mayfly_info{job="mayfly", instance="b", group="g"}', values: 1+0x20}
      - {series: 'mayfly_primary{job="mayfly", instance="a"}', values: 1+0x9 0+0x10}
      - {series: 'mayfly_primary{job="mayfly", instance="b"}', values: 0+0x20}
      - {series: 'mayfly_member_in_contact{job="mayfly", instance="a", member="c"}', values: 0+0x20}
      - {series: 'mayfly_member_in_contact{job="mayfly", instance="b", member="c"}', values: 0+0x20}
      - {series: 'mayfly_repl_backlog_size{job="mayfly", instance="a"}', values: 1000+0x20}
      - {series: 'mayfly_replica_lag_bytes{job="mayfly", instance="a", replica="b"}', values: 10+0x20}
      - {series: 'mayfly_replica_lag_bytes{job="mayfly", instance="a", replica="c"}', values: 2048+0x20}
      - {series: 'mayfly_clock_skew_seconds{job="mayfly", instance="a"}', values: 0.2+0x20}
      - {series: 'mayfly_clock_skew_seconds{job="mayfly", instance="b"}', values: -90+0x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: MayflyClockSkew
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: b}
            exp_annotations: {summary: "The clock of b is 1m 30s from its group's or primary's."}
      - {eval_time: 5m, alertname: MayflyNoPrimary}
      - eval_time: 15m
        alertname: MayflyNoPrimary
        exp_alerts:
          - exp_labels: {severity: critical, job: mayfly, group: g}
            exp_annotations: {summary: "No node takes writes for the group 'g'."}
      - eval_time: 5m
        alertname: MayflyMemberOutOfContact
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: a, member: c}
            exp_annotations: {summary: The primary a does not hear c.}
      - eval_time: 5m
        alertname: MayflyReplicaLagging
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: a, replica: c}
            exp_annotations: {summary: c is 2kiB behind a.}
  # The backups of "stopped" end at 2h, and its nodes restart at 10h. One node of "going" has missed
  # its group's backups. "never" has had none.
  - interval: 1h
    input_series:
      - {series: 'mayfly_info{job="mayfly", instance="a", group="stopped"}', values: 1+0x30}
      - {series: 'mayfly_last_backup_time{job="mayfly", instance="a"}', values: 0 3600 7200+0x7 0+0x20}
      - {series: 'mayfly_info{job="mayfly", instance="b", group="going"}', values: 1+0x30}
      - {series: 'mayfly_last_backup_time{job="mayfly", instance="b"}', values: 0+3600x30}
      - {series: 'mayfly_info{job="mayfly", instance="c", group="going"}', values: 1+0x30}
      - {series: 'mayfly_last_backup_time{job="mayfly", instance="c"}', values: 0 3600+0x29}
      - {series: 'mayfly_info{job="mayfly", instance="d", group="never"}', values: 1+0x30}
      - {series: 'mayfly_last_backup_time{job="mayfly", instance="d"}', values: 0+0x30}
    alert_rule_test:
      - {eval_time: 28h, alertname: MayflyBackupTooOld}
      - eval_time: 29h
        alertname: MayflyBackupTooOld
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, group: stopped}
            exp_annotations: {summary: "The last backup of the group 'stopped' was taken 1d 3h 0m 0s ago."}
  # Three shards with one group's name. Shard 2 loses its primary at 10m, and shard 3 is in doubt.
  # "empty" is a replica that has yet to sync. One of shard 3's moves fails, and many of shard 1's.
  - interval: 1m
    input_series:
      - {series: 'mayfly_info{job="mayfly", instance="a", group="g", cluster_id="c", shard="1"}', values: 1+0x20}
      - {series: 'mayfly_info{job="mayfly", instance="b", group="g", cluster_id="c", shard="2"}', values: 1+0x20}
      - {series: 'mayfly_info{job="mayfly", instance="c", group="g", cluster_id="c", shard="3"}', values: 1+0x20}
      - {series: 'mayfly_info{job="mayfly", instance="empty", group="g"}', values: 1+0x20}
      - {series: 'mayfly_primary{job="mayfly", instance="a"}', values: 1+0x20}
      - {series: 'mayfly_primary{job="mayfly", instance="b"}', values: 1+0x9 0+0x10}
      - {series: 'mayfly_primary{job="mayfly", instance="c"}', values: 1+0x20}
      - {series: 'mayfly_primary{job="mayfly", instance="empty"}', values: 0+0x20}
      - {series: 'mayfly_cluster_in_doubt{job="mayfly", instance="a"}', values: 0+0x20}
      - {series: 'mayfly_cluster_in_doubt{job="mayfly", instance="c"}', values: 1+0x20}
      - {series: 'mayfly_cluster_in_doubt{job="mayfly", instance="empty"}', values: 1+0x20}
      - {series: 'mayfly_shard_heard{job="mayfly", instance="a", shard="2"}', values: 1+0x9 0+0x10}
      - {series: 'mayfly_shard_heard{job="mayfly", instance="a", shard="3"}', values: 1+0x20}
      - {series: 'mayfly_shard_heard{job="mayfly", instance="c", shard="2"}', values: 1+0x9 0+0x10}
      - {series: 'mayfly_cluster_moves_failed_total{job="mayfly", instance="a"}', values: 0+1x20}
      - {series: 'mayfly_cluster_moves_failed_total{job="mayfly", instance="c"}', values: 0+0x9 1+0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: MayflyNoPrimary}
      - {eval_time: 5m, alertname: MayflyShardUnheard}
      - eval_time: 15m
        alertname: MayflyNoPrimary
        exp_alerts:
          - exp_labels: {severity: critical, job: mayfly, group: g, cluster_id: c, shard: "2"}
            exp_annotations: {summary: "No node takes writes for the group 'g' of shard 2."}
      - eval_time: 15m
        alertname: MayflyShardUnheard
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, cluster_id: c, shard: "2"}
            exp_annotations: {summary: The primary of shard 2 is not heard by 2 of the nodes.}
      - eval_time: 15m
        alertname: MayflyShardInDoubt
        exp_alerts:
          - exp_labels: {severity: critical, job: mayfly, instance: c}
            exp_annotations: {summary: The group of c serves no key until a controller confirms it.}
      - eval_time: 15m
        alertname: MayflyMovesFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: a}
            exp_annotations: {summary: Moves of slots keep failing on a. mayflyctl doctor says why.}
  # Three elections are not over three, though increase() makes them a little more.
  - interval: 1m
    input_series:
      - {series: 'mayfly_failover_elections_total{job="mayfly", instance="a"}', values: 1+0x19 4+0x10}
      - {series: 'mayfly_failover_elections_total{job="mayfly", instance="b"}', values: 1+0x19 5+0x10}
    alert_rule_test:
      - eval_time: 25m30s
        alertname: MayflyFrequentElections
        exp_alerts:
          - exp_labels: {severity: warning, job: mayfly, instance: b}
            exp_annotations: {summary: b has seen over 3 new primaries in 15 minutes.}
