import { copyFile, writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { family, parseWholeNumber } from '@/cli/arguments';
import { confirm, readText, YES } from '@/cli/input';
import { print, say, table } from '@/cli/output';
import { formatCount, plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import type { TableMove } from '@/server/control/tokens/move';
import type { WorkerId } from '@/server/control/workers/identity';
import { TailraceError } from '@/server/errors';
import type { MoveRequest } from '@/server/schemas/token-place';

const PLACES = ['time', 'uow', 'history', 'logFile', 'current', 'oldest'] as const;
type SetOptions = Partial<Record<(typeof PLACES)[number], unknown>> & {
  file?: string;
  cold?: boolean;
  preview?: boolean;
  yes?: boolean;
};

export function addTokenCommands(program: Command): void {
  const tokens = family(program, 'tokens');
  for (const [name, action, description] of [
    ['print', 'printTokens', "Print an application's tokens as a restart token file"],
    ['generate', 'generateTokens', 'Print the tokens of the end of the source log, for a group or an application'],
  ] as const) {
    tokens
      .command(`${name} <name>`)
      .description(description)
      .action(async (subject: string, _options, command: Command) => {
        const printed = await (await import('@/server/control/tokens/print'))[action](localActor(), subject);
        await print(command, printed, () => printed.file.trimEnd());
      });
  }

  tokens
    .command('history <name>')
    .description("List the latest moves of an application's tokens")
    .option('--before <id>', 'list older entries than this one', parseWholeNumber)
    .action(async (name: string, { before }: { before?: number }, command: Command) => {
      await (await import('@/server/control/applications')).requireApplication(name);
      const { items } = await (
        await import('@/server/control/views/tokens')
      ).listTokenHistory(localActor(), name, { before });
      const rows = items.map((entry) => [
        String(entry.id),
        entry.at,
        entry.reason,
        entry.table ?? '(all)',
        entry.sequence,
        entry.actor ?? '',
      ]);
      await print(command, { entries: items }, () =>
        table([['ID', 'TIME', 'REASON', 'TABLE', 'SEQUENCE', 'BY'], ...rows]),
      );
    });

  tokens
    .command('set <name> [tables...]')
    .description("Move an application's tokens back or forward. Without tables, all of them")
    .option('--time <time>', 'to the first UOW at or after this time, such as "2027-01-31 14:30Z"')
    .option('--uow <id>', 'to the start of this UOW')
    .option('--history <id>', 'to this entry of the token history', parseWholeNumber)
    .option('--log-file <number>', 'to the start of this log file', parseWholeNumber)
    .option('--current', 'to the end of the source log')
    .option('--oldest', 'to the oldest logged change')
    .option('-f, --file <file>', 'as a restart token file says')
    .option('--cold', 'with a file: ignore the stored tokens of tables that it does not name')
    .option('--preview', 'only show what would be delivered again or skipped')
    .option(...YES)
    .action(async (name: string, tables: string[], options: SetOptions, command: Command) => {
      const { moveTokens, previewMove } = await import('@/server/control/tokens/move');
      const request = await requestOf(options, tables);
      if (!options.preview && !options.yes) say(describeMoves(await previewMove(localActor(), name, request)));
      await confirm(options.preview ?? options.yes);
      const moves = await (options.preview ? previewMove : moveTokens)(localActor(), name, request);
      await print(command, { tables: moves }, () => describeMoves(moves));
    });
}

async function requestOf(options: SetOptions, tables: string[]): Promise<MoveRequest> {
  const [key, ...others] = ([...PLACES, 'file'] as const).filter((candidate) => options[candidate] !== undefined);
  if (!key || others.length > 0 || (key === 'file' && tables.length > 0)) {
    throw new TailraceError(
      'bad-config',
      'Give exactly one place to move the tokens to. A token file names its own tables.',
      'Add --help to see the places.',
    );
  }
  if (options.cold && key !== 'file')
    throw new TailraceError('bad-config', '--cold goes only with a token file.', 'Leave it out, or give -f FILE.');
  if (key === 'file') return { file: await readTokenFile(options.file!), start: options.cold ? 'cold' : 'warm' };
  const [{ parseConfig }, { place }] = await Promise.all([
    import('@/server/control/config/document'),
    import('@/server/schemas/token-place'),
  ]);
  const schema = place.options.find(({ shape }) => key in shape)!;
  return {
    to: parseConfig<Extract<MoveRequest, { to: unknown }>['to']>(
      schema,
      { [key]: options[key] },
      [],
      'Correct the option.',
    ),
    tables,
  };
}

async function readTokenFile(file: string): Promise<string> {
  return readText(file, 'the token file', (await import('@/server/control/tokens/token-file')).MAX_TOKEN_FILE_BYTES);
}

function describeMoves(moves: TableMove[]): string {
  const rows = moves.map(({ table: name, from, to, redelivered, skipped }) => [
    name,
    from?.sequence ?? '-',
    to.sequence,
    formatCount(redelivered),
    formatCount(skipped),
  ]);
  return rows.length > 0 ? table([['TABLE', 'FROM', 'TO', 'DELIVERED AGAIN', 'SKIPPED'], ...rows]) : 'No token moves.';
}

export interface StartOptions {
  start?: 'warm' | 'cold' | 'recover';
  tokenFile?: string;
}

export function addStartOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--start <kind>', 'cold ignores the stored tokens; recover only writes them to the token file')
        .choices(['warm', 'cold', 'recover'])
        .default('warm'),
    )
    .option('--token-file <file>', 'a restart token file, which is emptied once it has been taken up');
}

/** Does what comes before an application's run. Returns false if that is all there is to do. */
export async function prepareStart(
  command: Command,
  worker: WorkerId,
  { start = 'warm', tokenFile }: StartOptions,
): Promise<boolean> {
  const { name } = worker;
  if (start === 'recover') {
    const recovered = await (await import('@/server/control/tokens/print')).recoverTokens(localActor(), name);
    if (tokenFile) await writeFile(tokenFile, recovered.file);
    else await print(command, recovered, () => recovered.file.trimEnd());
    return false;
  }
  if (start === 'warm' && tokenFile === undefined) return true;
  // A run that is going to be refused must not move tokens first.
  await (await import('@/workers/foreground')).requireRunnable(worker);
  const file = tokenFile === undefined ? '' : await readTokenFile(tokenFile);
  const moves = await (await import('@/server/control/tokens/move')).moveTokens(localActor(), name, { file, start });
  if (moves.length > 0) say(`Moved the tokens of ${plural(moves.length, 'table')}.`);
  if (moves.length > 0 && tokenFile !== undefined && tokenFile !== '-') {
    // Or every later start would go back there again.
    await copyFile(tokenFile, `${tokenFile}_${new Date().toISOString().replace(/\D/g, '')}_init`);
    await writeFile(tokenFile, '');
  }
  return true;
}
