import type { Command } from 'commander';
import { print, say } from '@/cli/output';
import { localActor } from '@/server/control/actor';

interface SchemaOptions {
  refresh?: boolean;
  wrapper?: boolean;
}

export function addSchemaCommand(program: Command): void {
  program
    .command('schema <name> <table>')
    .description("Print the Avro schema of a publisher's messages. A pattern gives the schemas by table")
    .option('--refresh', "first give the messages the structure of today's columns")
    .option('--wrapper', 'print the wrapper schema, where there is one, and not that of its child')
    .action(async (name: string, pattern: string, options: SchemaOptions, command: Command) => {
      const { publisherSchemas, refreshSchemas } = await import('@/server/control/avro-schemas');
      const found = await (options.refresh ? refreshSchemas : publisherSchemas)(localActor(), name, pattern);
      for (const { table, leftOut } of found.filter((entry) => entry.leftOut.length > 0)) {
        say(`The messages of ${table} keep a structure without ${leftOut.join(', ')}. Add --refresh to renew it.`);
      }
      const schemas = found.map(
        ({ table, schema, wrapper }) => [table, (options.wrapper && wrapper) || schema] as const,
      );
      const data = pattern.includes('*') ? Object.fromEntries(schemas) : schemas[0]![1];
      await print(command, data, () => JSON.stringify(data, null, 2));
    });
}
