name: flagpanel

services:
  flagpanel:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8000:8000
    environment:
      FLAGPANEL_URL: ${FLAGPANEL_URL:-http://127.0.0.1:8000}
      # Each of these is passed on if it is set where compose runs, or in its .env file.
      EMAIL_URL:
      FLAGPANEL_FROM_EMAIL:
      FLAGPANEL_SECRET_KEY:
      FLAGPANEL_CACHE_MB:
      FLAGPANEL_REPAIRS:
      FLAGPANEL_RUNTIMES:
      FLAGPANEL_CONDA_FORGE:
      FLAGPANEL_CGROUP:
      FLAGPANEL_PYPI_REGISTRY:
      FLAGPANEL_NPM_REGISTRY:
      FLAGPANEL_GO_REGISTRY:
      FLAGPANEL_MAVEN_REGISTRY:
      FLAGPANEL_GRADLE_REGISTRY:
      FLAGPANEL_CRATES_REGISTRY:
      FLAGPANEL_GIT_HOSTS:
      FLAGPANEL_GIT_TOKENS:
      FLAGPANEL_API_RATE:
      FLAGPANEL_WEBHOOK_NETWORKS:
      FLAGPANEL_OIDC_ISSUER:
      FLAGPANEL_OIDC_CLIENT_ID:
      FLAGPANEL_OIDC_CLIENT_SECRET:
      DATABASE_URL:
      REDIS_URL:
      FLAGPANEL_S3_BUCKET:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_ENDPOINT_URL:
    volumes:
      - data:/data
    mem_limit: 11g
    pids_limit: 2048
    cap_drop: [ALL]
    # Docker's defaults forbid the namespaces and the fresh /proc that the sandbox is made of.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  data:
