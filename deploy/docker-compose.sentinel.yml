# A primary and two replicas under Redis's own Sentinel, not the built-in election. Clients join
# this network and ask sentinel-1:26379, sentinel-2:26379 or sentinel-3:26379 for "mayfly".
#
# Addresses are fixed because Sentinel stalls while a stopped container's name does not resolve.

x-common: &common
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
    MAYFLY_PASSWORD: ${MAYFLY_PASSWORD:-}
    MAYFLY_FIRST_PRIMARY: ${MAYFLY_SUBNET:-172.29.79}.11

x-node: &node
  <<: *common
  build:
    context: ..
    args:
      BASE: ${MAYFLY_BASE:-debian:bookworm-slim}
      PREBUILT: ${MAYFLY_PREBUILT:-}
  command: --protected-mode no
  environment: &node-environment
    <<: *environment
    MAYFLY_APPENDONLY: ${MAYFLY_APPENDONLY:-yes}
    MAYFLY_MAXMEMORY: ${MAYFLY_MAXMEMORY:-512mb}
    MAYFLY_POLICY: ${MAYFLY_POLICY:-allkeys-adaptive}
  mem_limit: ${MAYFLY_MEMORY_LIMIT:-1g}
  stop_grace_period: 30s

x-sentinel: &sentinel
  <<: *common
  build:
    context: docker
    dockerfile: sentinel.Dockerfile
    args:
      BASE: ${MAYFLY_BASE:-debian:bookworm-slim}
  mem_limit: 64m

services:
  mayfly-1:
    <<: *node
    environment: {<<: *node-environment, MAYFLY_FIRST_PRIMARY: ""}
    networks: {default: {ipv4_address: "${MAYFLY_SUBNET:-172.29.79}.11"}}
    volumes: ["data-1:/data"]
  mayfly-2:
    <<: *node
    networks: {default: {ipv4_address: "${MAYFLY_SUBNET:-172.29.79}.12"}}
    volumes: ["data-2:/data"]
  mayfly-3:
    <<: *node
    networks: {default: {ipv4_address: "${MAYFLY_SUBNET:-172.29.79}.13"}}
    volumes: ["data-3:/data"]
  sentinel-1:
    <<: *sentinel
    networks: {default: {ipv4_address: "${MAYFLY_SUBNET:-172.29.79}.21"}}
    volumes: ["sentinel-1:/data"]
  sentinel-2:
    <<: *sentinel
    networks: {default: {ipv4_address: "${MAYFLY_SUBNET:-172.29.79}.22"}}
    volumes: ["sentinel-2:/data"]
  sentinel-3:
    <<: *sentinel
    networks: {default: {ipv4_address: "${MAYFLY_SUBNET:-172.29.79}.23"}}
    volumes: ["sentinel-3:/data"]

networks:
  default:
    ipam:
      config:
        - subnet: ${MAYFLY_SUBNET:-172.29.79}.0/24

volumes:
  data-1:
  data-2:
  data-3:
  sentinel-1:
  sentinel-2:
  sentinel-3:
