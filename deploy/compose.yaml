# One host, with its metadata and log files in a volume. docs/install.md has the commands.
name: tailrace
services:
  tailrace:
    image: tailrace
    build: { context: .., dockerfile: deploy/Dockerfile }
    # Its log files must outlive a new container, and so must the name that they are known by.
    hostname: tailrace
    environment:
      TAILRACE_ADMIN_PASSWORD:
      TAILRACE_CONSOLE_URL:
    ports: ['127.0.0.1:3000:3000']
    volumes: ['data:/var/lib/tailrace']
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
volumes:
  data:
