import * as z from 'zod';
import { operation, text } from '@/server/control/api/operation';
import { setMapping } from '@/server/control/mappings/edit';
import { previewMapping } from '@/server/control/mappings/preview';
import { listMappings } from '@/server/control/mappings/views';
import { tablePattern } from '@/server/schemas/common';
import { mappingConfig, maskKey } from '@/server/schemas/mapping';

export const mappingOperations = {
  'GET /applications/{name}/mappings': operation({
    summary: 'The tables of an extraction or a publisher, each with its mapping',
    role: 'dba',
    input: { name: text },
    run: async (actor, { name }) => ({ mappings: await listMappings(actor, name) }),
  }),
  'PUT /applications/{name}/mappings': operation({
    summary: "Replace one table's mapping, and keep the others",
    role: 'dba',
    input: {
      name: text,
      table: tablePattern,
      mapping: mappingConfig.prefault({}),
      maskKey: maskKey.optional().describe('A new secret for hashed columns. Without it, the stored one stays'),
      dryRun: z.boolean().default(false).describe('Only plan the change'),
    },
    run: (actor, { name, ...edit }) => setMapping(actor, name, edit),
  }),
  'POST /applications/{name}/mapping-preview': operation({
    summary: "A table's newest logged changes, as a mapping would deliver them",
    role: 'dba',
    input: {
      name: text,
      table: text,
      mapping: mappingConfig.optional().describe('To try in place of the stored one'),
      rows: z.boolean().default(true).describe('False only checks the mapping, and reads no row'),
    },
    run: (actor, { name, ...request }, { signal }) => previewMapping(actor, name, request, signal),
  }),
};
