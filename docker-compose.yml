# A primary and two replicas that fail over by themselves, and their backups. See docs/docker.md.
#
# The primary serves whoever connects to mayfly-1:6381 in this network, or 127.0.0.1:7101 on the
# host; the other members' ports do as well. Clients that know Sentinel use mayfly-1:6379,
# mayfly-2:6379 and mayfly-3:6379, or 127.0.0.1:7001, 7002 and 7003. The group's name is "mayfly".

x-common: &common
  build:
    context: .
    args:
      BASE: ${MAYFLY_BASE:-debian:bookworm-slim}
      PREBUILT: ${MAYFLY_PREBUILT:-}
  restart: unless-stopped
  # Beside maxmemory: the AOF's, replicas' and clients' buffers, and a snapshot's copies.
  mem_limit: ${MAYFLY_MEMORY_LIMIT:-1g}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  dns_search: . # A stopped member's name must not resolve to some other host.

x-member: &member
  <<: *common
  labels:
    mayfly.member: "yes" # How `mayflyctl drill --compose` finds it.
  # The first five are not flags, which would override what `mayflyctl config set` has saved.
  environment:
    MAYFLY_PASSWORD: ${MAYFLY_PASSWORD:-}
    MAYFLY_ACK: ${MAYFLY_ACK:-async}
    MAYFLY_APPENDONLY: ${MAYFLY_APPENDONLY:-yes}
    MAYFLY_MAXMEMORY: ${MAYFLY_MAXMEMORY:-512mb}
    MAYFLY_POLICY: ${MAYFLY_POLICY:-allkeys-adaptive}
    MAYFLY_FLAGS: ${MAYFLY_FLAGS:-} # These do override it.
  stop_grace_period: 30s

services:
  mayfly-1:
    <<: *member
    command: >-
      --failover-self mayfly-1:6379 --failover-peers "mayfly-1:6379 mayfly-2:6379 mayfly-3:6379"
      --outside-port 6380 --outside-address 127.0.0.1:${MAYFLY_PORT_1:-7001}
      --http-announce-address 127.0.0.1:${MAYFLY_HTTP_PORT_1:-8001}
      --primary-port 6381 --protected-mode no
    ports:
      - 127.0.0.1:${MAYFLY_PORT_1:-7001}:6380
      - 127.0.0.1:${MAYFLY_PRIMARY_PORT_1:-7101}:6381
      - 127.0.0.1:${MAYFLY_HTTP_PORT_1:-8001}:8080
    volumes: ["data-1:/data"]

  mayfly-2:
    <<: *member
    command: >-
      --failover-self mayfly-2:6379 --failover-peers "mayfly-1:6379 mayfly-2:6379 mayfly-3:6379"
      --outside-port 6380 --outside-address 127.0.0.1:${MAYFLY_PORT_2:-7002}
      --http-announce-address 127.0.0.1:${MAYFLY_HTTP_PORT_2:-8002}
      --primary-port 6381 --protected-mode no
    ports:
      - 127.0.0.1:${MAYFLY_PORT_2:-7002}:6380
      - 127.0.0.1:${MAYFLY_PRIMARY_PORT_2:-7102}:6381
      - 127.0.0.1:${MAYFLY_HTTP_PORT_2:-8002}:8080
    volumes: ["data-2:/data"]

  mayfly-3:
    <<: *member
    command: >-
      --failover-self mayfly-3:6379 --failover-peers "mayfly-1:6379 mayfly-2:6379 mayfly-3:6379"
      --outside-port 6380 --outside-address 127.0.0.1:${MAYFLY_PORT_3:-7003}
      --http-announce-address 127.0.0.1:${MAYFLY_HTTP_PORT_3:-8003}
      --primary-port 6381 --protected-mode no
    ports:
      - 127.0.0.1:${MAYFLY_PORT_3:-7003}:6380
      - 127.0.0.1:${MAYFLY_PRIMARY_PORT_3:-7103}:6381
      - 127.0.0.1:${MAYFLY_HTTP_PORT_3:-8003}:8080
    volumes: ["data-3:/data"]

  backup:
    <<: *common
    command: >-
      mayflyctl backup mayfly-1:6379 mayfly-2:6379 mayfly-3:6379 /backups
      --every ${MAYFLY_BACKUP_EVERY:-3600}
    environment:
      MAYFLY_PASSWORD: ${MAYFLY_PASSWORD:-}
    healthcheck:
      test: [CMD, backup-ready, "${MAYFLY_BACKUP_EVERY:-3600}"]
    volumes: ["${MAYFLY_BACKUP_DIR:-backups}:/backups"]

volumes:
  data-1:
  data-2:
  data-3:
  backups:
