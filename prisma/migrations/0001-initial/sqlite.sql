CREATE TABLE "User" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "passwordHash" TEXT,
    "subject" TEXT,
    "role" TEXT NOT NULL,
    "disabled" BOOLEAN NOT NULL DEFAULT false,
    "createdAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "lastLoginAt" DATETIME
);

CREATE TABLE "Session" (
    "digest" TEXT NOT NULL PRIMARY KEY,
    "userName" TEXT NOT NULL,
    "expiresAt" DATETIME NOT NULL,
    CONSTRAINT "Session_userName_fkey" FOREIGN KEY ("userName") REFERENCES "User" ("name") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "ApiToken" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "name" TEXT NOT NULL,
    "digest" TEXT NOT NULL,
    "userName" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "createdAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "expiresAt" DATETIME,
    "lastUsedAt" DATETIME,
    CONSTRAINT "ApiToken_userName_fkey" FOREIGN KEY ("userName") REFERENCES "User" ("name") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "Setting" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "value" JSONB NOT NULL
);

CREATE TABLE "Connection" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "kind" TEXT NOT NULL,
    "sealedUrl" TEXT NOT NULL,
    "template" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "confined" BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE "Group" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "captureId" TEXT NOT NULL,
    "connectionName" TEXT NOT NULL,
    "mode" TEXT NOT NULL,
    "config" JSONB NOT NULL,
    "origin" JSONB,
    "sealedLogKey" TEXT,
    "logStore" TEXT,
    "archivedThrough" INTEGER NOT NULL DEFAULT 0,
    "offloadedThrough" INTEGER NOT NULL DEFAULT 0,
    "revision" INTEGER NOT NULL DEFAULT 1,
    "sealedSecrets" TEXT,
    "createdAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "skippedTables" JSONB,
    CONSTRAINT "Group_connectionName_fkey" FOREIGN KEY ("connectionName") REFERENCES "Connection" ("name") ON DELETE RESTRICT ON UPDATE CASCADE
);

CREATE TABLE "Registration" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "groupName" TEXT NOT NULL,
    "schemaName" TEXT NOT NULL,
    "tableName" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "condense" TEXT NOT NULL,
    "columns" JSONB,
    "since" JSONB,
    "logged" JSONB,
    "createdAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "footprint" JSONB,
    CONSTRAINT "Registration_groupName_fkey" FOREIGN KEY ("groupName") REFERENCES "Group" ("name") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "RegistrationVersion" (
    "registrationId" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "shape" JSONB NOT NULL,
    "position" TEXT NOT NULL,
    "createdAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,

    PRIMARY KEY ("registrationId", "version"),
    CONSTRAINT "RegistrationVersion_registrationId_fkey" FOREIGN KEY ("registrationId") REFERENCES "Registration" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "ExtractionMap" (
    "registrationId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "applicationName" TEXT NOT NULL,
    "config" JSONB NOT NULL,

    PRIMARY KEY ("registrationId", "name"),
    CONSTRAINT "ExtractionMap_registrationId_fkey" FOREIGN KEY ("registrationId") REFERENCES "Registration" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "Application" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "id" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "groupName" TEXT NOT NULL,
    "targetName" TEXT NOT NULL,
    "mode" TEXT NOT NULL,
    "config" JSONB NOT NULL,
    "sealedSecrets" TEXT,
    "origin" JSONB,
    "checkpoint" JSONB,
    "directives" JSONB NOT NULL,
    "lastDirective" INTEGER NOT NULL DEFAULT 0,
    "createdAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "Application_groupName_fkey" FOREIGN KEY ("groupName") REFERENCES "Group" ("name") ON DELETE RESTRICT ON UPDATE CASCADE,
    CONSTRAINT "Application_targetName_fkey" FOREIGN KEY ("targetName") REFERENCES "Connection" ("name") ON DELETE RESTRICT ON UPDATE CASCADE
);

CREATE TABLE "Worker" (
    "kind" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "state" TEXT NOT NULL,
    "problem" JSONB,
    "activity" JSONB,
    "restarts" INTEGER NOT NULL DEFAULT 0,
    "revision" INTEGER NOT NULL DEFAULT 0,
    "paused" BOOLEAN NOT NULL DEFAULT false,
    "once" BOOLEAN NOT NULL DEFAULT false,
    "starts" INTEGER NOT NULL DEFAULT 0,
    "holderId" TEXT,
    "holderHost" TEXT,
    "holderPid" INTEGER,
    "heartbeatAt" DATETIME,
    "stateChangeAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,

    PRIMARY KEY ("kind", "name")
);

CREATE TABLE "Host" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "machine" TEXT NOT NULL,
    "version" TEXT NOT NULL,
    "protocol" INTEGER NOT NULL,
    "address" TEXT,
    "logStore" TEXT,
    "keyDigest" TEXT,
    "freeBytes" REAL NOT NULL,
    "totalBytes" REAL NOT NULL,
    "startedAt" DATETIME NOT NULL
);

CREATE TABLE "LogFile" (
    "groupName" TEXT NOT NULL,
    "number" INTEGER NOT NULL,
    "bytes" BIGINT NOT NULL,
    "changes" BIGINT NOT NULL,
    "uows" BIGINT NOT NULL,
    "startPosition" TEXT NOT NULL,
    "endPosition" TEXT NOT NULL,
    "endRestart" TEXT NOT NULL,
    "firstCommitAt" DATETIME,
    "lastCommitAt" DATETIME,
    "openedAt" DATETIME NOT NULL,
    "closedAt" DATETIME,
    "tables" JSONB NOT NULL,

    PRIMARY KEY ("groupName", "number"),
    CONSTRAINT "LogFile_groupName_fkey" FOREIGN KEY ("groupName") REFERENCES "Group" ("name") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "SchemaChange" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "applicationName" TEXT NOT NULL,
    "tableName" TEXT NOT NULL,
    "position" TEXT NOT NULL,
    "change" JSONB NOT NULL,
    "state" TEXT NOT NULL,
    "load" TEXT NOT NULL,
    "decidedBy" TEXT,
    "at" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "SchemaChange_applicationName_fkey" FOREIGN KEY ("applicationName") REFERENCES "Application" ("name") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "TokenHistory" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "applicationName" TEXT NOT NULL,
    "tableName" TEXT,
    "sequence" TEXT NOT NULL,
    "restart" TEXT NOT NULL,
    "reason" TEXT NOT NULL,
    "actor" TEXT,
    "at" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "TokenHistory_applicationName_fkey" FOREIGN KEY ("applicationName") REFERENCES "Application" ("name") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "AuditRecord" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "actor" TEXT NOT NULL,
    "via" TEXT,
    "action" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "before" JSONB,
    "after" JSONB,
    "at" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE "WorkerSample" (
    "kind" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "at" DATETIME NOT NULL,
    "seconds" INTEGER NOT NULL,
    "rowsPerSecond" REAL NOT NULL,
    "lagMs" REAL,
    "retainedBytes" REAL,
    "expiresInMs" REAL,
    "diskBytes" REAL,

    PRIMARY KEY ("kind", "name", "at", "seconds")
);

CREATE TABLE "WorkerLogLine" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "kind" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "at" DATETIME NOT NULL,
    "level" TEXT NOT NULL,
    "message" TEXT NOT NULL,
    "fix" TEXT,
    "code" TEXT
);

CREATE TABLE "Workflow" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "config" JSONB NOT NULL,
    "paused" BOOLEAN NOT NULL DEFAULT false,
    "nextRunAt" DATETIME
);

CREATE TABLE "WorkflowRun" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "workflowName" TEXT NOT NULL,
    "activeName" TEXT,
    "trigger" TEXT NOT NULL,
    "actor" TEXT,
    "state" TEXT NOT NULL,
    "steps" JSONB NOT NULL,
    "cancelledBy" TEXT,
    "dueAt" DATETIME NOT NULL,
    "startedAt" DATETIME,
    "endedAt" DATETIME
);

CREATE TABLE "Verification" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "applicationId" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "actor" TEXT NOT NULL,
    "state" TEXT NOT NULL,
    "progress" JSONB,
    "outcome" JSONB,
    "problem" JSONB,
    "cancelledBy" TEXT,
    "startedAt" DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "endedAt" DATETIME,
    CONSTRAINT "Verification_applicationId_fkey" FOREIGN KEY ("applicationId") REFERENCES "Application" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE TABLE "AlertSettings" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "config" JSONB NOT NULL,
    "sealedSecrets" TEXT
);

CREATE TABLE "Alert" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "condition" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "firingKey" TEXT,
    "message" TEXT NOT NULL,
    "fix" TEXT,
    "firedAt" DATETIME NOT NULL,
    "resolvedAt" DATETIME
);

CREATE TABLE "AlertNotice" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "alertId" INTEGER NOT NULL,
    "channel" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "attempts" INTEGER NOT NULL DEFAULT 0,
    "dueAt" DATETIME,
    "sentAt" DATETIME,
    "error" TEXT,
    CONSTRAINT "AlertNotice_alertId_fkey" FOREIGN KEY ("alertId") REFERENCES "Alert" ("id") ON DELETE CASCADE ON UPDATE CASCADE
);

CREATE UNIQUE INDEX "User_subject_key" ON "User"("subject");

CREATE UNIQUE INDEX "ApiToken_digest_key" ON "ApiToken"("digest");

CREATE UNIQUE INDEX "Group_captureId_key" ON "Group"("captureId");

CREATE INDEX "Registration_groupName_schemaName_tableName_idx" ON "Registration"("groupName", "schemaName", "tableName");

CREATE UNIQUE INDEX "Application_id_key" ON "Application"("id");

CREATE INDEX "LogFile_groupName_bytes_changes_uows_idx" ON "LogFile"("groupName", "bytes", "changes", "uows");

CREATE INDEX "LogFile_groupName_closedAt_lastCommitAt_firstCommitAt_number_idx" ON "LogFile"("groupName", "closedAt", "lastCommitAt", "firstCommitAt", "number");

CREATE INDEX "SchemaChange_applicationName_state_idx" ON "SchemaChange"("applicationName", "state");

CREATE INDEX "TokenHistory_applicationName_id_idx" ON "TokenHistory"("applicationName", "id");

CREATE INDEX "TokenHistory_applicationName_tableName_id_idx" ON "TokenHistory"("applicationName", "tableName", "id");

CREATE INDEX "AuditRecord_actor_id_idx" ON "AuditRecord"("actor", "id");

CREATE INDEX "AuditRecord_action_id_idx" ON "AuditRecord"("action", "id");

CREATE INDEX "AuditRecord_subject_id_idx" ON "AuditRecord"("subject", "id");

CREATE INDEX "WorkerSample_seconds_at_idx" ON "WorkerSample"("seconds", "at");

CREATE INDEX "WorkerLogLine_kind_name_id_idx" ON "WorkerLogLine"("kind", "name", "id");

CREATE UNIQUE INDEX "WorkflowRun_activeName_key" ON "WorkflowRun"("activeName");

CREATE INDEX "WorkflowRun_workflowName_id_idx" ON "WorkflowRun"("workflowName", "id");

CREATE INDEX "Verification_applicationId_id_idx" ON "Verification"("applicationId", "id");

CREATE UNIQUE INDEX "Alert_firingKey_key" ON "Alert"("firingKey");

CREATE INDEX "AlertNotice_alertId_idx" ON "AlertNotice"("alertId");

CREATE INDEX "AlertNotice_dueAt_idx" ON "AlertNotice"("dueAt");
