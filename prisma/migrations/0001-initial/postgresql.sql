CREATE TABLE "User" (
    "name" TEXT NOT NULL,
    "passwordHash" TEXT,
    "subject" TEXT,
    "role" TEXT NOT NULL,
    "disabled" BOOLEAN NOT NULL DEFAULT false,
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "lastLoginAt" TIMESTAMP(3),

    CONSTRAINT "User_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "Session" (
    "digest" TEXT NOT NULL,
    "userName" TEXT NOT NULL,
    "expiresAt" TIMESTAMP(3) NOT NULL,

    CONSTRAINT "Session_pkey" PRIMARY KEY ("digest")
);

CREATE TABLE "ApiToken" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "digest" TEXT NOT NULL,
    "userName" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "expiresAt" TIMESTAMP(3),
    "lastUsedAt" TIMESTAMP(3),

    CONSTRAINT "ApiToken_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "Setting" (
    "name" TEXT NOT NULL,
    "value" JSONB NOT NULL,

    CONSTRAINT "Setting_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "Connection" (
    "name" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "sealedUrl" TEXT NOT NULL,
    "template" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "confined" BOOLEAN NOT NULL DEFAULT false,

    CONSTRAINT "Connection_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "Group" (
    "name" TEXT NOT NULL,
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
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "skippedTables" JSONB,

    CONSTRAINT "Group_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "Registration" (
    "id" TEXT NOT NULL,
    "groupName" TEXT NOT NULL,
    "schemaName" TEXT NOT NULL,
    "tableName" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "condense" TEXT NOT NULL,
    "columns" JSONB,
    "since" JSONB,
    "logged" JSONB,
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "footprint" JSONB,

    CONSTRAINT "Registration_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "RegistrationVersion" (
    "registrationId" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "shape" JSONB NOT NULL,
    "position" TEXT NOT NULL,
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "RegistrationVersion_pkey" PRIMARY KEY ("registrationId","version")
);

CREATE TABLE "ExtractionMap" (
    "registrationId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "applicationName" TEXT NOT NULL,
    "config" JSONB NOT NULL,

    CONSTRAINT "ExtractionMap_pkey" PRIMARY KEY ("registrationId","name")
);

CREATE TABLE "Application" (
    "name" TEXT NOT NULL,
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
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "Application_pkey" PRIMARY KEY ("name")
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
    "heartbeatAt" TIMESTAMP(3),
    "stateChangeAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "Worker_pkey" PRIMARY KEY ("kind","name")
);

CREATE TABLE "Host" (
    "name" TEXT NOT NULL,
    "machine" TEXT NOT NULL,
    "version" TEXT NOT NULL,
    "protocol" INTEGER NOT NULL,
    "address" TEXT,
    "logStore" TEXT,
    "keyDigest" TEXT,
    "freeBytes" DOUBLE PRECISION NOT NULL,
    "totalBytes" DOUBLE PRECISION NOT NULL,
    "startedAt" TIMESTAMP(3) NOT NULL,

    CONSTRAINT "Host_pkey" PRIMARY KEY ("name")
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
    "firstCommitAt" TIMESTAMP(3),
    "lastCommitAt" TIMESTAMP(3),
    "openedAt" TIMESTAMP(3) NOT NULL,
    "closedAt" TIMESTAMP(3),
    "tables" JSONB NOT NULL,

    CONSTRAINT "LogFile_pkey" PRIMARY KEY ("groupName","number")
);

CREATE TABLE "SchemaChange" (
    "id" SERIAL NOT NULL,
    "applicationName" TEXT NOT NULL,
    "tableName" TEXT NOT NULL,
    "position" TEXT NOT NULL,
    "change" JSONB NOT NULL,
    "state" TEXT NOT NULL,
    "load" TEXT NOT NULL,
    "decidedBy" TEXT,
    "at" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "SchemaChange_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "TokenHistory" (
    "id" SERIAL NOT NULL,
    "applicationName" TEXT NOT NULL,
    "tableName" TEXT,
    "sequence" TEXT NOT NULL,
    "restart" TEXT NOT NULL,
    "reason" TEXT NOT NULL,
    "actor" TEXT,
    "at" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "TokenHistory_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "AuditRecord" (
    "id" SERIAL NOT NULL,
    "actor" TEXT NOT NULL,
    "via" TEXT,
    "action" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "before" JSONB,
    "after" JSONB,
    "at" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "AuditRecord_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "WorkerSample" (
    "kind" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "at" TIMESTAMP(3) NOT NULL,
    "seconds" INTEGER NOT NULL,
    "rowsPerSecond" DOUBLE PRECISION NOT NULL,
    "lagMs" DOUBLE PRECISION,
    "retainedBytes" DOUBLE PRECISION,
    "expiresInMs" DOUBLE PRECISION,
    "diskBytes" DOUBLE PRECISION,

    CONSTRAINT "WorkerSample_pkey" PRIMARY KEY ("kind","name","at","seconds")
);

CREATE TABLE "WorkerLogLine" (
    "id" SERIAL NOT NULL,
    "kind" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "at" TIMESTAMP(3) NOT NULL,
    "level" TEXT NOT NULL,
    "message" TEXT NOT NULL,
    "fix" TEXT,
    "code" TEXT,

    CONSTRAINT "WorkerLogLine_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "Workflow" (
    "name" TEXT NOT NULL,
    "config" JSONB NOT NULL,
    "paused" BOOLEAN NOT NULL DEFAULT false,
    "nextRunAt" TIMESTAMP(3),

    CONSTRAINT "Workflow_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "WorkflowRun" (
    "id" SERIAL NOT NULL,
    "workflowName" TEXT NOT NULL,
    "activeName" TEXT,
    "trigger" TEXT NOT NULL,
    "actor" TEXT,
    "state" TEXT NOT NULL,
    "steps" JSONB NOT NULL,
    "cancelledBy" TEXT,
    "dueAt" TIMESTAMP(3) NOT NULL,
    "startedAt" TIMESTAMP(3),
    "endedAt" TIMESTAMP(3),

    CONSTRAINT "WorkflowRun_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "Verification" (
    "id" SERIAL NOT NULL,
    "applicationId" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "actor" TEXT NOT NULL,
    "state" TEXT NOT NULL,
    "progress" JSONB,
    "outcome" JSONB,
    "problem" JSONB,
    "cancelledBy" TEXT,
    "startedAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "endedAt" TIMESTAMP(3),

    CONSTRAINT "Verification_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "AlertSettings" (
    "id" INTEGER NOT NULL,
    "config" JSONB NOT NULL,
    "sealedSecrets" TEXT,

    CONSTRAINT "AlertSettings_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "Alert" (
    "id" SERIAL NOT NULL,
    "condition" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "firingKey" TEXT,
    "message" TEXT NOT NULL,
    "fix" TEXT,
    "firedAt" TIMESTAMP(3) NOT NULL,
    "resolvedAt" TIMESTAMP(3),

    CONSTRAINT "Alert_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "AlertNotice" (
    "id" SERIAL NOT NULL,
    "alertId" INTEGER NOT NULL,
    "channel" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "attempts" INTEGER NOT NULL DEFAULT 0,
    "dueAt" TIMESTAMP(3),
    "sentAt" TIMESTAMP(3),
    "error" TEXT,

    CONSTRAINT "AlertNotice_pkey" PRIMARY KEY ("id")
);

CREATE UNIQUE INDEX "User_subject_key" ON "User"("subject");

CREATE UNIQUE INDEX "ApiToken_digest_key" ON "ApiToken"("digest");

CREATE UNIQUE INDEX "Group_captureId_key" ON "Group"("captureId");

CREATE INDEX "Registration_groupName_schemaName_tableName_idx" ON "Registration"("groupName", "schemaName", "tableName");

CREATE UNIQUE INDEX "Application_id_key" ON "Application"("id");

CREATE INDEX "LogFile_groupName_bytes_changes_uows_idx" ON "LogFile"("groupName", "bytes", "changes", "uows");

CREATE INDEX "LogFile_groupName_closedAt_lastCommitAt_firstCommitAt_numbe_idx" ON "LogFile"("groupName", "closedAt", "lastCommitAt", "firstCommitAt", "number");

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

ALTER TABLE "Session" ADD CONSTRAINT "Session_userName_fkey" FOREIGN KEY ("userName") REFERENCES "User"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "ApiToken" ADD CONSTRAINT "ApiToken_userName_fkey" FOREIGN KEY ("userName") REFERENCES "User"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "Group" ADD CONSTRAINT "Group_connectionName_fkey" FOREIGN KEY ("connectionName") REFERENCES "Connection"("name") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "Registration" ADD CONSTRAINT "Registration_groupName_fkey" FOREIGN KEY ("groupName") REFERENCES "Group"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "RegistrationVersion" ADD CONSTRAINT "RegistrationVersion_registrationId_fkey" FOREIGN KEY ("registrationId") REFERENCES "Registration"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "ExtractionMap" ADD CONSTRAINT "ExtractionMap_registrationId_fkey" FOREIGN KEY ("registrationId") REFERENCES "Registration"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "Application" ADD CONSTRAINT "Application_groupName_fkey" FOREIGN KEY ("groupName") REFERENCES "Group"("name") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "Application" ADD CONSTRAINT "Application_targetName_fkey" FOREIGN KEY ("targetName") REFERENCES "Connection"("name") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "LogFile" ADD CONSTRAINT "LogFile_groupName_fkey" FOREIGN KEY ("groupName") REFERENCES "Group"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "SchemaChange" ADD CONSTRAINT "SchemaChange_applicationName_fkey" FOREIGN KEY ("applicationName") REFERENCES "Application"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "TokenHistory" ADD CONSTRAINT "TokenHistory_applicationName_fkey" FOREIGN KEY ("applicationName") REFERENCES "Application"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "Verification" ADD CONSTRAINT "Verification_applicationId_fkey" FOREIGN KEY ("applicationId") REFERENCES "Application"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "AlertNotice" ADD CONSTRAINT "AlertNotice_alertId_fkey" FOREIGN KEY ("alertId") REFERENCES "Alert"("id") ON DELETE CASCADE ON UPDATE CASCADE;
