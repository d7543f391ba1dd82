import * as z from 'zod';
import { operation, text } from '@/server/control/api/operation';
import { importPowerExchange } from '@/server/control/import';

export const importOperations = {
  'POST /import': operation({
    summary: "Turn PowerExchange's configuration files into a tailrace.yaml, with a report on each setting",
    role: 'dba',
    input: {
      files: z
        .array(z.strictObject({ name: text, text: z.string() }))
        .describe("Each file's path, with / between folders, and its contents. Nothing is stored"),
    },
    run: (actor, { files }) => importPowerExchange(actor, files),
  }),
};
