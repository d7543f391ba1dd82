import * as z from 'zod';
import { operation, text } from '@/server/control/api/operation';
import { backUpCdct, checkLogFiles, expireLogFiles, rebuildCdct, restoreCdct } from '@/server/control/cdct-tools';
import { applyConfig } from '@/server/control/config/apply';
import { loggerStatistics, runCycle, specialStart, switchLogFile } from '@/server/control/logger-commands';
import { stopWorker } from '@/server/control/workers/commands';
import { restartTokens } from '@/server/schemas/token-place';

const group = { name: text };
const timeoutSeconds = z.number().min(0).max(600).default(60);

export const loggerOperations = {
  'GET /groups/{name}/statistics': operation({
    summary: "A Logger's state, its log's size, who holds back retention, and changes by table",
    role: 'viewer',
    input: group,
    run: (actor, { name }) => loggerStatistics(actor, name),
  }),
  'POST /groups/{name}/cycle': operation({
    summary: 'Log everything committed so far, whether or not the Logger is running',
    role: 'operator',
    input: { ...group, timeoutSeconds },
    run: (actor, input) => runCycle(actor, input.name, input.timeoutSeconds * 1000),
  }),
  'POST /groups/{name}/switch': operation({
    summary: 'Close the open log file, if it holds a change',
    role: 'operator',
    input: group,
    run: async (actor, { name }) => ({ closed: (await switchLogFile(actor, name)) ?? null }),
  }),
  'POST /groups/{name}/shutdown': operation({
    summary: 'Stop the Logger, perhaps after a last cycle',
    role: 'operator',
    input: { ...group, afterCycle: z.boolean().default(false), timeoutSeconds },
    async run(actor, input) {
      if (input.afterCycle) await runCycle(actor, input.name, input.timeoutSeconds * 1000);
      await stopWorker(actor, input.name, 'logger');
    },
  }),
  'POST /groups/{name}/special-start': operation({
    summary: 'Keep the log files, but go on from later tokens, or from now',
    role: 'dba',
    input: { ...group, tokens: restartTokens.optional() },
    run: (actor, { name, tokens }) => specialStart(actor, name, tokens),
  }),
  'POST /groups/{name}/cold-start': operation({
    summary: "Discard a group's position and log files, and capture from now",
    role: 'dba',
    input: {
      ...group,
      password: text.min(1).nullable().optional().describe('Encrypts the new log. Null turns encryption off'),
      force: z.boolean().default(false).describe('Go on if the source cannot be cleaned up'),
    },
    run: (actor, { name, password, force }) =>
      applyConfig(actor, { values: {} }, { coldStart: name, logPassword: password, force }),
  }),
  'POST /groups/{name}/cdct/check': operation({
    summary: 'Read every log file, and list those that are orphaned, missing or damaged',
    role: 'operator',
    input: group,
    run: async (actor, { name }) => ({ findings: await checkLogFiles(actor, name) }),
  }),
  'POST /groups/{name}/cdct/expire': operation({
    summary: 'Delete the log files that have expired',
    role: 'operator',
    input: group,
    run: (actor, { name }) => expireLogFiles(actor, name),
  }),
  'POST /groups/{name}/cdct/rebuild': operation({
    summary: 'Rebuild the CDCT from the log files',
    role: 'dba',
    input: group,
    run: async (actor, { name }) => ({ files: await rebuildCdct(actor, name) }),
  }),
  'GET /groups/{name}/cdct/backup': operation({
    summary: "A backup of the CDCT, with an encrypted log's key under its password",
    role: 'dba',
    input: group,
    run: (actor, { name }) => backUpCdct(actor, name),
  }),
  'POST /groups/{name}/cdct/restore': operation({
    summary: 'Restore the CDCT from a backup',
    role: 'dba',
    input: { ...group, backup: z.string().describe("The backup's text"), password: text.optional() },
    run: async (actor, { name, backup, password }) => ({ files: await restoreCdct(actor, name, backup, password) }),
  }),
};
