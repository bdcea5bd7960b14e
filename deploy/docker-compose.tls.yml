# Adds mutual TLS to docker-compose.yml, on all its ports. See docs/docker.md.
#
#   docker compose -f docker-compose.yml -f deploy/docker-compose.tls.yml up -d
#
# The folder MAYFLY_TLS_DIR holds ca.crt, node.crt and node.key, which user 6379 must be able to read.

x-member: &member
  environment:
    MAYFLY_FLAGS: >-
      --port 0 --tls-port 6379 --primary-port 0 --tls-primary-port 6381 --tls-replication yes
      --tls-ca-cert-file /tls/ca.crt --tls-cert-file /tls/node.crt --tls-key-file /tls/node.key
      ${MAYFLY_FLAGS:-}
  volumes: &certificates
    - ${MAYFLY_TLS_DIR:-./tls}:/tls:ro

services:
  mayfly-1: *member
  mayfly-2: *member
  mayfly-3: *member
  backup:
    command: >-
      mayflyctl backup mayfly-1:6379 mayfly-2:6379 mayfly-3:6379 /backups
      --every ${MAYFLY_BACKUP_EVERY:-3600}
      --cacert /tls/ca.crt --cert /tls/node.crt --key /tls/node.key
    volumes: *certificates
