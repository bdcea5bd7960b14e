# Debian's unchanged Redis Sentinel, for deploy/docker-compose.sentinel.yml.

ARG BASE=debian:bookworm-slim

FROM ${BASE}
COPY install-packages sentinel-ready sentinel-start set-password /usr/local/bin/
RUN install-packages /dev/null redis-sentinel && install -d -o redis -g redis /data
USER redis
WORKDIR /data
VOLUME /data
EXPOSE 26379
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["sentinel-ready"]
CMD ["sentinel-start"]
