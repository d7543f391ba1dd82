import * as z from 'zod';
import { operation, text, whole } from '@/server/control/api/operation';
import { testRows } from '@/server/control/browse/row-test';
import { searchChanges } from '@/server/control/browse/search';
import { checkSource, describeSourceTable, listSourceTables, testConnection } from '@/server/control/setup/discovery';
import { editApplication, editGroup } from '@/server/control/setup/edit';
import { previewTarget } from '@/server/control/setup/preview';
import { extractionMap } from '@/server/schemas/extraction-map';

const keys = z.record(z.string(), z.unknown());
const edit = {
  name: text,
  settings: keys.optional().describe('Keys to set, as in tailrace.yaml. One that is null is removed'),
  dryRun: z.boolean().default(false).describe('Only plan the change'),
};
const time = text.optional().describe('A commit time such as 2027-01-31 14:05, in UTC unless it has an offset');

export const setupOperations = {
  'POST /connections/{name}/test': operation({
    summary: 'Try to connect, and store nothing',
    role: 'dba',
    input: { name: text, url: z.string().max(8000).optional().describe('Without it, the stored URL is tried') },
    run: (actor, { name, url }) => testConnection(actor, name, url),
  }),
  'GET /connections/{name}/checks': operation({
    summary: 'Check that a server is ready to be the source of a new group',
    role: 'dba',
    input: { name: text, publication: text.optional().describe("PostgreSQL: a DBA's publication to use") },
    run: async (actor, { name, publication }) => ({ checks: await checkSource(actor, name, publication) }),
  }),
  'GET /connections/{name}/tables': operation({
    summary: 'The tables that a source has now',
    role: 'dba',
    input: { name: text },
    run: async (actor, { name }) => ({ tables: await listSourceTables(actor, name) }),
  }),
  'GET /connections/{name}/columns': operation({
    summary: 'The columns and key that a source table has now',
    role: 'dba',
    input: { name: text, table: text },
    run: (actor, { name, table }) => describeSourceTable(actor, name, table),
  }),
  'PATCH /groups/{name}': operation({
    summary: "Change some of a group's settings, tables or maps, and keep the rest",
    role: 'dba',
    input: {
      ...edit,
      tables: z
        .array(z.looseObject({ name: text, maps: keys.optional() }))
        .optional()
        .describe('Tables to add, or keys to change in their entries. A key or a map that is null is removed'),
      remove: z.array(text).optional().describe('Tables whose capture is to end'),
    },
    run: (actor, { name, ...change }) => editGroup(actor, name, change),
  }),
  'PATCH /applications/{name}': operation({
    summary: 'Change some settings of an extraction or a publisher, and keep the rest',
    role: 'dba',
    input: edit,
    run: (actor, { name, ...change }) => editApplication(actor, name, change),
  }),
  'POST /previews': operation({
    summary: 'The target table, message or file that a table would become',
    role: 'dba',
    input: {
      name: text.describe("The application's. It need not exist"),
      settings: keys.describe('Its keys, as in tailrace.yaml'),
      table: text,
      source: z
        .strictObject({ connection: text, columns: z.array(text).optional() })
        .optional()
        .describe('Where to find the table, if its group does not exist yet'),
    },
    run: async (actor, request) => ({ parts: await previewTarget(actor, request) }),
  }),
  'POST /registrations/{id}/row-test': operation({
    summary: "A table's newest logged changes, as an extraction map would deliver them",
    role: 'dba',
    input: { id: text, map: extractionMap.prefault({}) },
    run: (actor, { id, map }, { signal }) => testRows(actor, id, map, signal),
  }),
  'GET /groups/{name}/changes': operation({
    summary: "Search a group's logged changes by table, key and time",
    role: 'dba',
    input: {
      name: text,
      table: text.optional().describe('A name or a pattern'),
      key: text.optional().describe("A row's key, before or after the change, with commas between its values"),
      op: z.enum(['insert', 'update', 'delete', 'truncate']).optional(),
      from: time,
      to: time,
      file: whole.optional().describe('Only this log file'),
      order: z.enum(['newest', 'oldest']).default('newest'),
      resume: text.optional().describe('The value under `next` in an earlier answer'),
    },
    run: (actor, { name, ...search }, { signal }) => searchChanges(actor, name, search, signal),
  }),
};
