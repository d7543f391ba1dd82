# Throwaway servers for the source contract suite. README.md says how to use them.
name: tailrace-live-sources

services:
  oracle:
    image: gvenzl/oracle-free:23
    environment:
      ORACLE_PASSWORD: Tailrace_admin1
    ports: ['127.0.0.1:1521:1521']
    volumes: ['./oracle.sql:/container-entrypoint-initdb.d/oracle.sql:ro']
    healthcheck:
      test: healthcheck.sh && test -f /tmp/ready
      interval: 10s
      retries: 60

  sqlserver:
    image: mcr.microsoft.com/mssql/server:2022-latest
    environment:
      ACCEPT_EULA: ${ACCEPT_EULA:-}
      MSSQL_SA_PASSWORD: Tailrace_admin1
      MSSQL_AGENT_ENABLED: 'true'
    ports: ['127.0.0.1:1433:1433']
    volumes: ['./sqlserver.sql:/sqlserver.sql:ro']
    # The image runs no scripts of its own, so the check runs ours until it has succeeded once.
    healthcheck:
      test: >-
        test -f /tmp/ready ||
        (/opt/mssql-tools18/bin/sqlcmd -C -b -U sa -P "$$MSSQL_SA_PASSWORD" -i /sqlserver.sql && touch /tmp/ready)
      interval: 10s
      timeout: 2m
      retries: 30

  db2:
    image: icr.io/db2_community/db2:11.5.9.0
    privileged: true
    environment:
      LICENSE: ${DB2_LICENSE:-}
      DB2INST1_PASSWORD: Tailrace_admin1
      DBNAME: SHOP
      ARCHIVE_LOGS: 'true'
    ports: ['127.0.0.1:50000:50000']
    volumes: ['./db2.sh:/var/custom/db2.sh', './db2.sql:/db2.sql:ro']
    healthcheck:
      test: test -f /tmp/ready
      interval: 10s
      retries: 120
