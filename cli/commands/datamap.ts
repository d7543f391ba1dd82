import { createReadStream } from 'node:fs';
import { type Command, Option } from 'commander';
import { readText } from '@/cli/input';
import { print, say, table, write } from '@/cli/output';
import { plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import { messageOf, TailraceError } from '@/server/errors';
import { MAX_COPYBOOK_LENGTH, RECORD_FORMATS, type RecordFormat, recordLayout } from '@/server/schemas/data-map';

const SHOWN_FAULTS = 20;

type Options = { copybook: string; records?: RecordFormat };

const oneOf = (flags: string, description: string, choices: readonly string[]) =>
  new Option(flags, description).choices(choices).default(choices[0]);

function withLayoutOptions(command: Command): Command {
  return command
    .requiredOption('--copybook <file>', 'the COBOL copybook, in fixed or free format')
    .option('--encoding <name>', 'an EBCDIC code page, ascii, latin1 or utf8', 'cp037')
    .addOption(oneOf('--float <format>', 'of COMP-1 and COMP-2 fields', ['ibm', 'ieee']))
    .addOption(oneOf('--byte-order <order>', 'of COMP-5 fields and IEEE floats', ['big', 'little']))
    .addOption(oneOf('--ascii-signs <style>', 'whether -7 ends in P or in W', ['ibm', 'fujitsu']))
    .addOption(oneOf('--depending-on <style>', 'whether a table takes only the room in use', ['slide', 'pad']))
    .addOption(oneOf('--invalid <action>', 'with null, bad data is no fault', ['stop', 'null']))
    .option('--omit <names>', 'fields and groups to leave out, with commas between', (names) => names.split(','));
}

async function open({ copybook, records = 'fixed', ...options }: Options) {
  const text = await readText(copybook, 'the copybook', MAX_COPYBOOK_LENGTH);
  const { data: layout, error } = recordLayout.safeParse({ ...options, copybook: text });
  if (!layout) throw new TailraceError('bad-config', `${error.issues[0]!.message}.`, 'Check the file and the options.');
  const { openRecordFile } = await import('@/server/control/data-maps');
  return openRecordFile(localActor(), layout, records);
}

async function* piecesOf(file: string): AsyncGenerator<{ piece: Buffer; last: boolean }> {
  try {
    for await (const piece of file === '-' ? process.stdin : createReadStream(file))
      yield { piece: piece as Buffer, last: false };
  } catch (error) {
    throw new TailraceError('bad-config', `Cannot read the data: ${messageOf(error)}`, 'Check its path.');
  }
  yield { piece: Buffer.alloc(0), last: true };
}

export function addDataMapCommands(program: Command): void {
  const datamap = program.command('datamap').description('Try a COBOL copybook');

  withLayoutOptions(datamap.command('test'))
    .description("Print each record's leaf fields as a line of JSON")
    .argument('<data>', 'the file of records, or - for standard input')
    .addOption(oneOf('--records <format>', 'how the file is divided into records', RECORD_FORMATS))
    .action(async (data: string, options: Options) => {
      const file = await open(options);
      let [bad, fix] = [0, undefined as string | undefined];
      for await (const { piece, last } of piecesOf(data)) {
        for (const { values, faults } of file.read(piece, last)) {
          await write(`${JSON.stringify(values)}\n`);
          for (const fault of faults) if (bad++ < SHOWN_FAULTS) say(fault.message);
          fix ??= faults[0]?.fix;
        }
      }
      if (bad > 0)
        throw new TailraceError(
          'change-refused',
          `The data has ${plural(bad, 'fault')} that would stop an extraction.`,
          fix,
        );
    });

  withLayoutOptions(datamap.command('fields'))
    .description("List a copybook's leaf fields, with their offsets")
    .action(async (options: Options, command: Command) => {
      const { fields, maxBytes } = (await open(options)).decoder;
      const rows = fields.map(({ name, offset, size, declared }) => [name, String(offset), String(size), declared]);
      await print(command, { fields, recordBytes: maxBytes }, () =>
        table([['FIELD', 'OFFSET', 'BYTES', 'DECLARED AS'], ...rows]),
      );
    });
}
