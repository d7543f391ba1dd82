import type { Command } from 'commander';
import { print, say } from '@/cli/output';
import { localActor } from '@/server/control/actor';
import type { SchemaChanges, SchemaChangeView } from '@/server/control/schema-changes/views';
import { describeProblem } from '@/server/errors';
import { STATE_TITLES } from '@/server/schemas/schema-changes';

export function addSchemaChangeCommands(program: Command): void {
  const family = program.command('schema-changes').description('Show and approve changes to source tables');
  family
    .command('list [name]')
    .description('Show the changes that wait and the latest others, for one extraction or publisher or for all')
    .action(async (name: string | undefined, _options, command: Command) => {
      const { listSchemaChanges } = await import('@/server/control/schema-changes/views');
      const found = await listSchemaChanges(localActor(), name);
      await print(command, { ...found, past: found.past.items }, () => describeAll(found));
    });
  family
    .command('approve <name> [tables...]')
    .description(
      "Apply what waits, which may drop the target's columns or load tables again. Name a table for what is ignored",
    )
    .action(async (name: string, patterns: string[], _options, command: Command) => {
      const { approveSchemaChanges } = await import('@/server/control/schema-changes/decide');
      const tables = await approveSchemaChanges(localActor(), name, patterns);
      for (const { table, dropped, loads } of tables) {
        const drop = dropped.length > 0 ? ` Dropped ${dropped.join(', ')} from its target.` : '';
        say(`Approved the changes to ${table}.${drop}${loads ? ` ${name} loads it, now or when it next runs.` : ''}`);
      }
      await print(command, { tables });
    });
  family
    .command('decline <name> [tables...]')
    .description('Leave the target as it is')
    .action(async (name: string, patterns: string[], _options, command: Command) => {
      const { declineSchemaChanges } = await import('@/server/control/schema-changes/decide');
      const tables = await declineSchemaChanges(localActor(), name, patterns);
      say(`Declined the changes to ${tables.join(', ')}.`);
      await print(command, { tables });
    });
}

function describeAll({ waiting, past, skipped }: SchemaChanges): string {
  const paragraphs = [
    ...[...waiting, ...past.items].map(describeChange),
    ...skipped.map((skip) => `${skip.table} is not registered in ${skip.group}. ${describeProblem(skip)}`),
  ];
  return paragraphs.join('\n\n') || 'No source table has changed.';
}

function describeChange({ at, application, table, state, changes, effects }: SchemaChangeView): string {
  return [
    `${at.slice(0, 19).replace('T', ' ')}  ${table} to ${application}: ${STATE_TITLES[state]}`,
    ...changes.map((line) => `  source: ${line}`),
    ...effects.map((line) => `  target: ${line}`),
  ].join('\n');
}
