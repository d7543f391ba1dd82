import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { messageOf, TailraceError } from '@/server/errors';

/** Reads a file, or standard input for `-`. It stops just past `maxLength`, for the parser to refuse. */
export async function readText(file: string, what: string, maxLength: number): Promise<string> {
  let text = '';
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)).setEncoding('utf8')) {
      if ((text += chunk as string).length > maxLength) break;
    }
  } catch (error) {
    throw new TailraceError('bad-config', `Cannot read ${what}: ${messageOf(error)}`, 'Check its path.');
  }
  return text;
}

export const YES = ['--yes', 'do not ask'] as const;

export async function confirm(yes: boolean | undefined): Promise<void> {
  if (yes) return;
  const terminal = process.stdin.isTTY ? createInterface({ input: process.stdin, output: process.stderr }) : undefined;
  const answer = await terminal?.question('Go on? [y/N] ');
  terminal?.close();
  if (!/^y(es)?$/i.test(answer?.trim() ?? ''))
    throw new TailraceError('bad-config', 'Nothing was changed.', 'Answer yes, or add --yes.');
}

/** A password on the command line would show in the process list, so options name a variable instead. */
export function passwordFrom(variable: string | undefined): string | undefined {
  if (variable === undefined || process.env[variable]) return variable && process.env[variable];
  throw new TailraceError(
    'bad-config',
    'The variable that --password-env names is not set.',
    'Give the name of an environment variable that holds the password.',
  );
}
