import * as z from 'zod';
import { cursor, operation, paging, text, whole } from '@/server/control/api/operation';
import { JSON_LINES, jsonLines } from '@/server/control/api/responses';
import { requireApplication } from '@/server/control/applications';
import { requireGroup } from '@/server/control/groups';
import { dumpLog } from '@/server/control/log-dump';
import { findLogFile, readCdct } from '@/server/control/views/cdct';
import type { Cursor, Slice } from '@/server/control/views/paging';
import { findRegistration, listRegistrations } from '@/server/control/views/registrations';
import { listCurrentTokens, listTokenHistory } from '@/server/control/views/tokens';

const search = text.optional().describe('Words that the table name holds');

export const catalogueOperations = {
  'GET /registrations': operation({
    summary: 'List capture registrations',
    role: 'viewer',
    input: {
      search,
      group: text.optional(),
      status: z.enum(['active', 'inactive', 'history']).optional(),
      condense: z.enum(['part', 'none']).optional(),
      ...paging,
    },
    run: listRegistrations,
  }),
  'GET /registrations/{id}': operation({
    summary: 'A registration with its columns, versions and extraction maps',
    role: 'viewer',
    input: { id: text, version: whole.optional().describe('The version whose columns to show'), ...paging },
    run: (actor, { id, ...wanted }) => findRegistration(actor, id, wanted),
  }),
  'GET /groups/{name}/files': operation({
    summary: "A group's CDCT, newest file first",
    role: 'viewer',
    input: { name: text, ...cursor },
    async run(actor, { name, ...wanted }) {
      await requireGroup(name);
      return readCdct(actor, name, wanted);
    },
  }),
  'GET /groups/{name}/files/{number}': operation({
    summary: 'One log file, with its counts per table',
    role: 'viewer',
    input: { name: text, number: whole, search, ...paging },
    run: (actor, { name, number, ...wanted }) => findLogFile(actor, name, number, wanted),
  }),
  'GET /groups/{name}/dump': operation({
    summary: 'Every logged change, as a line of JSON each',
    role: 'dba',
    input: { name: text },
    produces: JSON_LINES,
    run: async (actor, { name }, { signal }) => jsonLines(`${name}.jsonl`, await dumpLog(actor, name, signal)),
  }),
  'GET /applications/{name}/tokens': operation({
    summary: "The restart tokens of each of an application's tables",
    role: 'viewer',
    input: { name: text, search, ...paging },
    async run(actor, { name, ...wanted }) {
      await requireApplication(name);
      return listCurrentTokens(actor, name, wanted);
    },
  }),
  'GET /applications/{name}/token-history': operation({
    summary: "Each move of an application's restart tokens, newest first",
    role: 'viewer',
    input: { name: text, table: text.optional(), ...cursor },
    async run(actor, { name, ...wanted }) {
      await requireApplication(name);
      return listTokenHistory(actor, name, wanted);
    },
  }),
  'GET /applications/{name}/token-history/export': operation({
    summary: "An application's whole token history, as a line of JSON per move",
    role: 'viewer',
    input: { name: text },
    produces: JSON_LINES,
    async run(actor, { name }) {
      await requireApplication(name);
      const history = everySlice((wanted) => listTokenHistory(actor, name, wanted));
      return jsonLines(`${name}-tokens.jsonl`, history);
    },
  }),
};

async function* everySlice<Item>(read: (cursor: Cursor) => Promise<Slice<Item>>): AsyncGenerator<Item[]> {
  for (let next: Cursor | null = {}; next;) {
    const slice: Slice<Item> = await read(next);
    yield slice.items;
    next = slice.older;
  }
}
