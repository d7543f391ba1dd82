import * as z from 'zod';
import { cursor, operation, paging, text, whole } from '@/server/control/api/operation';
import { discardParkedRows, listParkedRows, retryParkedRows } from '@/server/control/parked-rows';
import { approveSchemaChanges, declineSchemaChanges } from '@/server/control/schema-changes/decide';
import { listSchemaChanges } from '@/server/control/schema-changes/views';

const tables = z.array(text).max(1000).default([]).describe('Names or patterns. Without any, all that wait');
const rows = z.array(whole).min(1).max(10_000).optional().describe('Their numbers. Without this, all');

export const schemaChangeOperations = {
  'GET /schema-changes': operation({
    summary: 'Changes to source tables, and what each does to each target',
    role: 'viewer',
    input: { application: text.optional(), ...cursor },
    run: (actor, { application, ...place }) => listSchemaChanges(actor, application, place),
  }),
  'POST /applications/{name}/schema-changes/approve': operation({
    summary: "Apply the changes that wait, which may drop the target's columns or load its tables again",
    role: 'dba',
    input: { name: text, tables },
    run: async (actor, { name, tables }) => ({ tables: await approveSchemaChanges(actor, name, tables) }),
  }),
  'POST /applications/{name}/schema-changes/decline': operation({
    summary: 'Leave the target as it is',
    role: 'dba',
    input: { name: text, tables },
    run: async (actor, { name, tables }) => ({ tables: await declineSchemaChanges(actor, name, tables) }),
  }),
  'GET /applications/{name}/parked-rows': operation({
    summary: "The rows that an extraction's target refused, with their waiting changes",
    role: 'dba',
    input: { name: text, ...paging },
    run: (actor, { name, page }) => listParkedRows(actor, name, page),
  }),
  'POST /applications/{name}/parked-rows/retry': operation({
    summary: 'Offer parked rows to the target again',
    role: 'dba',
    input: { name: text, rows },
    run: (actor, { name, rows }) => retryParkedRows(actor, name, rows),
  }),
  'POST /applications/{name}/parked-rows/discard': operation({
    summary: "Forget parked rows' changes",
    role: 'dba',
    input: { name: text, rows },
    run: (actor, { name, rows }) => discardParkedRows(actor, name, rows),
  }),
};
