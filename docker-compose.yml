# A primary and two replicas that fail over by themselves. See docs/docker.md.
#
# Clients in this network use mayfly-1:6379, mayfly-2:6379 and mayfly-3:6379 as their Sentinels,
# and clients on the host use 127.0.0.1:7001, 7002 and 7003. The group's name is "mayfly".

x-member: &member
  build:
    context: .
    args:
      BASE: ${MAYFLY_BASE:-debian:bookworm-slim}
      PREBUILT: ${MAYFLY_PREBUILT:-}
  restart: unless-stopped
  labels:
    mayfly.member: "yes" # How `mayflyctl drill --compose` finds it.
  environment:
    MAYFLY_PASSWORD: ${MAYFLY_PASSWORD:-}
  # Beside maxmemory: the AOF's, replicas' and clients' buffers, and a snapshot's copies.
  mem_limit: ${MAYFLY_MEMORY_LIMIT:-1g}
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  dns_search: . # A stopped member's name must not resolve to some other host.

services:
  mayfly-1:
    <<: *member
    command: >-
      --failover-self mayfly-1:6379 --outside-address 127.0.0.1:${MAYFLY_PORT_1:-7001}
      --failover-peers "mayfly-1:6379 mayfly-2:6379 mayfly-3:6379" --outside-port 6380
      --replication-ack ${MAYFLY_ACK:-async} --appendonly yes --protected-mode no
      --maxmemory ${MAYFLY_MAXMEMORY:-512mb} --maxmemory-policy allkeys-adaptive
    ports:
      - 127.0.0.1:${MAYFLY_PORT_1:-7001}:6380
      - 127.0.0.1:${MAYFLY_HTTP_PORT_1:-8001}:8080
    volumes: ["data-1:/data"]

  mayfly-2:
    <<: *member
    command: >-
      --failover-self mayfly-2:6379 --outside-address 127.0.0.1:${MAYFLY_PORT_2:-7002}
      --failover-peers "mayfly-1:6379 mayfly-2:6379 mayfly-3:6379" --outside-port 6380
      --replication-ack ${MAYFLY_ACK:-async} --appendonly yes --protected-mode no
      --maxmemory ${MAYFLY_MAXMEMORY:-512mb} --maxmemory-policy allkeys-adaptive
    ports:
      - 127.0.0.1:${MAYFLY_PORT_2:-7002}:6380
      - 127.0.0.1:${MAYFLY_HTTP_PORT_2:-8002}:8080
    volumes: ["data-2:/data"]

  mayfly-3:
    <<: *member
    command: >-
      --failover-self mayfly-3:6379 --outside-address 127.0.0.1:${MAYFLY_PORT_3:-7003}
      --failover-peers "mayfly-1:6379 mayfly-2:6379 mayfly-3:6379" --outside-port 6380
      --replication-ack ${MAYFLY_ACK:-async} --appendonly yes --protected-mode no
      --maxmemory ${MAYFLY_MAXMEMORY:-512mb} --maxmemory-policy allkeys-adaptive
    ports:
      - 127.0.0.1:${MAYFLY_PORT_3:-7003}:6380
      - 127.0.0.1:${MAYFLY_HTTP_PORT_3:-8003}:8080
    volumes: ["data-3:/data"]

volumes:
  data-1:
  data-2:
  data-3:
