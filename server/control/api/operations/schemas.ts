import { operation, text } from '@/server/control/api/operation';
import { publisherSchemas, refreshSchemas } from '@/server/control/avro-schemas';

const input = { name: text, table: text.default('*').describe('A name or a pattern') };

export const schemaOperations = {
  'GET /applications/{name}/schemas': operation({
    summary: "The schemas of a publisher's messages",
    role: 'viewer',
    input,
    run: async (actor, { name, table }) => ({ schemas: await publisherSchemas(actor, name, table) }),
  }),
  'POST /applications/{name}/schemas/refresh': operation({
    summary: "Give a publisher's messages the structure of today's columns",
    role: 'dba',
    input,
    run: async (actor, { name, table }) => ({ schemas: await refreshSchemas(actor, name, table) }),
  }),
};
