import type { Command } from 'commander';
import { parseWholeNumber } from '@/cli/arguments';
import { print, say } from '@/cli/output';
import { plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import type { ParkedRow } from '@/server/control/parked-rows';
import { TailraceError } from '@/server/errors';

const parseRows = (text: string, earlier: number[] = []) => [...earlier, parseWholeNumber(text)];

export function addParkedCommands(program: Command): void {
  const family = program.command('parked').description("Work with the rows that an extraction's target refused");
  family
    .command('list <name>')
    .description('Show the parked rows, with the reason and the changes that wait')
    .option('--page <number>', 'the page to show', parseWholeNumber)
    .action(async (name: string, options: { page?: number }, command: Command) => {
      const { listParkedRows } = await import('@/server/control/parked-rows');
      const { items: rows, total, page, pageCount } = await listParkedRows(localActor(), name, options.page);
      await print(command, { rows, total }, () => rows.map(describeRow).join('\n\n') || 'No row is parked.');
      if (pageCount > 1) say(`This is page ${page} of ${pageCount}. --page chooses another.`);
    });
  family
    .command('retry <name>')
    .argument('[rows...]', 'their numbers. Without any, all', parseRows)
    .description('Offer parked rows to the target again. Fails if any stays parked')
    .action(async (name: string, rows: number[], _options, command: Command) => {
      const { retryParkedRows } = await import('@/server/control/parked-rows');
      const result = await retryParkedRows(localActor(), name, rows.length > 0 ? rows : undefined);
      say(`Applied ${plural(result.applied, 'row')}.`);
      await print(command, result);
      if (result.parked.length === 0) return;
      const message = `The target still refuses ${plural(result.parked.length, 'row')}.`;
      throw new TailraceError('change-refused', message, `See why with \`tailrace parked list ${name}\`.`);
    });
  family
    .command('discard <name>')
    .argument('[rows...]', 'their numbers', parseRows)
    .option('--all', 'every parked row')
    .description("Forget parked rows' changes, which leaves those rows different from the source's")
    .action(async (name: string, rows: number[], { all = false }: { all?: boolean }, command: Command) => {
      if (all === rows.length > 0) command.error("error: give either the rows' numbers or --all");
      const { discardParkedRows } = await import('@/server/control/parked-rows');
      const result = await discardParkedRows(localActor(), name, all ? undefined : rows);
      say(`Discarded ${plural(result.discarded, 'row')}.`);
      await print(command, result);
    });
}

function describeRow({ id, table, key, reason, changes, first }: ParkedRow): string {
  return [
    `Row ${id}: ${table} ${key}, ${plural(changes, 'change')}`,
    `  ${reason}`,
    ...first.map(({ op, before, after }) => `  ${op} ${JSON.stringify(after ?? before)}`),
    ...(changes > first.length ? [`  and ${changes - first.length} more`] : []),
  ].join('\n');
}
