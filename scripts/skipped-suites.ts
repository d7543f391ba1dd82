// Test workers note the suites they skip in one file, so that the run can end by naming them.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { programs, type ProgramName } from '@/demo/servers/programs';

interface Skip {
  suite: string;
  program: ProgramName;
}

export function noteSkip({ suite, program }: Skip): void {
  const name = isAbsolute(suite) ? relative(process.cwd(), suite) : suite;
  const line = `Skipped ${name}: ${program} is missing. Install it with: ${programs[program].installCommand}`;
  const file = process.env.TAILRACE_SKIPS_FILE;
  if (file) appendFileSync(file, `${line}\n`);
  else console.error(line);
}

export function printSkips(file: string): void {
  if (!existsSync(file)) return;
  const lines = new Set(readFileSync(file, 'utf8').trimEnd().split('\n'));
  console.log([...lines].sort().join('\n'));
}
