# HOP_BASE_URL=https://go.example.com docker compose -f deploy/compose.yaml up -d
name: hop

services:
  hop:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    ports:
      - "127.0.0.1:8080:8080"
    environment:
      HOP_BASE_URL: ${HOP_BASE_URL:-http://localhost:8080}
      # A proxy on the host arrives from the address of Docker's gateway.
      HOP_TRUSTED_PROXIES: private
      HOP_BACKUP_DIR: /data/backups
    volumes:
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Time to finish open requests and store the last clicks.
    stop_grace_period: 100s

volumes:
  data:
