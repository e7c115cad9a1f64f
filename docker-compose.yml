# docker compose up --build --scale worker=4
# docker compose exec coordinator cat /data/token
name: arbormix

x-node: &node
  build: .
  user: "10001"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-check: &check
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 30s

x-after-scheduler: &after-scheduler
  scheduler:
    condition: service_healthy # By then it has made the cluster key.

services:
  scheduler:
    <<: *node
    command: [arbormix, scheduler, --host, scheduler, --port, "8786"]
    environment:
      ARBORMIX_CLUSTER_KEY: /keys/cluster.pem
    volumes: ["keys:/keys"]
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import socket; socket.create_connection(("scheduler", 8786), 3).close()

  worker:
    <<: *node
    command: [arbormix, worker, "tls://scheduler:8786", --workers, "1"]
    environment:
      ARBORMIX_CLUSTER_KEY: /keys/cluster.pem
    volumes: ["keys:/keys:ro", "store:/store"]
    depends_on: *after-scheduler
    deploy:
      replicas: 2
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import psutil; assert any(c.status == "ESTABLISHED" and c.raddr.port == 8786 for c in psutil.net_connections())

  coordinator:
    <<: *node
    command: [arbormix, serve, --host, 0.0.0.0, --port, "8750", --scheduler, "tls://scheduler:8786"]
    environment:
      ARBORMIX_CLUSTER_KEY: /keys/cluster.pem
      ARBORMIX_DATA_DIR: /data
      ARBORMIX_STORE: /store
      ARBORMIX_TOKEN: # Taken from the shell; if it is unset there, the service makes one.
    volumes: ["keys:/keys:ro", "store:/store", "data:/data"]
    ports: ["${ARBORMIX_PUBLISH:-127.0.0.1:8750}:8750"]
    depends_on: *after-scheduler
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8750/health", timeout=3)

volumes:
  data:
  keys:
  store:
