x-reachcurve: &reachcurve
  build: .
  init: true
  environment:
    REACHCURVE_DATABASE_URL: postgresql+psycopg://reachcurve@postgres:5432/reachcurve
    REACHCURVE_BROKER_URL: redis://redis:6379/0
    # Outside the URL, so that any character may be in it.
    PGPASSWORD: ${POSTGRES_PASSWORD:-reachcurve}
    # The API must listen on all of its container's addresses; `ports` below publishes it on loopback alone.
    # Before Docker 28, neighbours on your network can still reach such a port, so set REACHCURVE_API_KEYS there.
    REACHCURVE_OPEN_WITHOUT_KEYS: "true"
    # From your shell or .env. Empty means the default.
    REACHCURVE_API_KEYS: ${REACHCURVE_API_KEYS:-}
    REACHCURVE_ALLOWED_HOSTS: ${REACHCURVE_ALLOWED_HOSTS:-}
    REACHCURVE_MAX_QUEUED_JOBS: ${REACHCURVE_MAX_QUEUED_JOBS:-}
    REACHCURVE_MAX_RUNNING_QUERIES: ${REACHCURVE_MAX_RUNNING_QUERIES:-}
    REACHCURVE_MAX_WAITING_QUERIES: ${REACHCURVE_MAX_WAITING_QUERIES:-}
    REACHCURVE_JOB_MEMORY_MIB: ${REACHCURVE_JOB_MEMORY_MIB:-}
    REACHCURVE_KEEP_VERSIONS: ${REACHCURVE_KEEP_VERSIONS:-}
    REACHCURVE_RETRAIN_EVERY: ${REACHCURVE_RETRAIN_EVERY:-}
    REACHCURVE_WEBHOOK_URL: ${REACHCURVE_WEBHOOK_URL:-}
    REACHCURVE_WEBHOOK_SECRET: ${REACHCURVE_WEBHOOK_SECRET:-}
    REACHCURVE_SIDE_PROCESSES: ${REACHCURVE_SIDE_PROCESSES:-}
    REACHCURVE_ROOT_PATH: ${REACHCURVE_ROOT_PATH:-}
    REACHCURVE_CACHED_MODELS: ${REACHCURVE_CACHED_MODELS:-}
    REACHCURVE_LEASE_SECONDS: ${REACHCURVE_LEASE_SECONDS:-}
    REACHCURVE_DRAIN_SECONDS: ${REACHCURVE_DRAIN_SECONDS:-}
    REACHCURVE_MAX_ATTEMPTS: ${REACHCURVE_MAX_ATTEMPTS:-}
    REACHCURVE_LOG_LEVEL: ${REACHCURVE_LOG_LEVEL:-}

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  postgres:
    # The data path goes with the major version: from 18 on it is /var/lib/postgresql.
    image: postgres:15-bookworm
    restart: unless-stopped
    # A parallel VACUUM takes maintenance_work_mem, 64 MB, from here, and Docker's default is no more than that.
    shm_size: 256mb
    environment:
      POSTGRES_USER: reachcurve
      POSTGRES_DB: reachcurve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-reachcurve}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that runs the first start's scripts listens on a socket only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, reachcurve]
      interval: 2s
      timeout: 5s
      retries: 30

  redis:
    image: redis:7-bookworm
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes"]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      timeout: 5s
      retries: 30

  migrate:
    <<: *reachcurve
    command: [reachcurve, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *reachcurve
    command: [reachcurve, serve, --host, 0.0.0.0, --port, "8000"]
    restart: unless-stopped
    stop_grace_period: 1m${REACHCURVE_DRAIN_SECONDS:-20}s  # the drain time, and a minute more
    depends_on: *after-migration
    ports:
      - 127.0.0.1:${REACHCURVE_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
      interval: 10s
      timeout: 10s
      retries: 3
      start_period: 20s

  worker:
    <<: *reachcurve
    command: [reachcurve, worker]
    restart: unless-stopped
    stop_grace_period: 1m${REACHCURVE_DRAIN_SECONDS:-20}s  # the drain time, and a minute more
    depends_on: *after-migration
    healthcheck:
      test: [CMD-SHELL, 'celery --broker "$$REACHCURVE_BROKER_URL" inspect ping --timeout 5 --destination "celery@$$(hostname)"']
      interval: 30s
      timeout: 20s
      retries: 3
      start_period: 20s

volumes:
  postgres:
  redis:
