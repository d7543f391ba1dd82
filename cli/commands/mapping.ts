import type { Command } from 'commander';
import { family } from '@/cli/arguments';
import { readDocument } from '@/cli/commands/config';
import { print, say, table } from '@/cli/output';
import { summarizeColumns, summarizePreview } from '@/components/mappings/summary';
import { localActor } from '@/server/control/actor';
import type { ShownValue } from '@/server/control/browse/change-view';
import { describeProblem } from '@/server/errors';

const SHOWN_CHARACTERS = 32;

function cellText(value: ShownValue | undefined): string {
  if (value == null) return value === null ? 'NULL' : '(not logged)';
  const text = (typeof value === 'string' ? value : value.start).replace(/\s/g, ' ');
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS - 1)}…` : text;
}

export function addMappingCommands(program: Command): void {
  const mapping = family(program, 'mapping');
  mapping
    .command('list <name>')
    .description('List the tables of an extraction or a publisher, each with its mapping')
    .action(async (name: string, _options, command: Command) => {
      const { listMappings } = await import('@/server/control/mappings/views');
      const mappings = await listMappings(localActor(), name);
      const rows = mappings.map(({ table: source, mapping: one }) => [
        source,
        one.map,
        one.targetName ?? '',
        one.style ?? 'mirror',
        summarizeColumns(one),
        one.filter?.replace(/\s+/g, ' ') ?? '',
      ]);
      await print(command, { mappings }, () =>
        table([['TABLE', 'MAP', 'TARGET NAME', 'STYLE', 'COLUMNS', 'FILTER'], ...rows]),
      );
    });

  mapping
    .command('preview <name> <table>')
    .description("Show a table's newest logged changes as its mapping delivers them")
    .option('-f, --file <file>', 'try the mapping in this config, without applying it')
    .action(async (name: string, source: string, { file }: { file?: string }, command: Command) => {
      const { previewMapping } = await import('@/server/control/mappings/preview');
      const document = file === undefined ? undefined : await readDocument(file);
      const preview = await previewMapping(localActor(), name, { table: source, document });
      const rows = preview.changes.map(({ op, cells }) => [
        op,
        ...preview.columns.map(({ name: column }) => {
          const cell = cells.find((other) => other.column === column);
          return cell ? cellText(op === 'delete' ? cell.before : cell.after) : '';
        }),
      ]);
      await print(command, preview, () => table([['', ...preview.columns.map((column) => column.name)], ...rows]));
      say(summarizePreview(preview));
      for (const problem of preview.problems) say(describeProblem(problem));
      if (preview.refused > 0) process.exitCode = 1;
    });
}
