import { once } from 'node:events';
import type { Command } from 'commander';
import { type Check, describeCheck } from '@/server/checks';

/** Users' text must not drive the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, '\uFFFD');
}

/** A message for a person, on standard error. */
export function say(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** Data, on standard output. */
export async function write(text: string | Buffer): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/** Prints `data` as JSON under `--json`, and else as `text`, if there is any. */
export async function print(command: Command, data: unknown, text?: () => string): Promise<void> {
  if (command.optsWithGlobals<{ json?: boolean }>().json) await write(`${JSON.stringify(data)}\n`);
  else if (text) await write(`${printable(text())}\n`);
}

/** A check that did not pass, with its fix. */
export function describeFault(found: Check & { subject: string }): string {
  return `${found.result === 'failed' ? 'Failed' : 'Warning'}: ${found.subject}: ${describeCheck(found)}`;
}

export function table(rows: string[][]): string {
  const widths =
    rows[0]?.map((_, column) => rows.reduce((widest, row) => Math.max(widest, row[column]!.length), 0)) ?? [];
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]!))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
