import { readdirSync } from 'node:fs';
import { Argument, Command } from 'commander';
import { table } from '@/cli/output';
import { messageOf } from '@/server/errors';
import type { Result, Suite } from './suite';

const folder = new URL('suites/', import.meta.url);
const suiteNames = readdirSync(folder).map((file) => file.replace(/\.ts$/, ''));

const command = new Command('npm run bench --')
  .description('Times Tailrace beside its peers, and checks what each delivered.')
  .addArgument(new Argument('[suites...]', 'the default is all of them').choices(suiteNames))
  .option('--scale <factor>', 'multiplies the size of each workload', Number, 1)
  .option('--only <part>', 'runs the parts of a suite whose name holds this', '')
  .parse();
const { scale, only } = command.opts<{ scale: number; only: string }>();

function rowOf({ name, value, unit, target, detail }: Result): string[] {
  const figure = (amount: number) =>
    `${Number(amount.toPrecision(3)).toLocaleString('en-US')}${unit === 'x' ? '' : ' '}${unit}`;
  if (!target) return [name, figure(value), '', '', detail];
  const [wanted, met] =
    'atLeast' in target
      ? [`≥ ${figure(target.atLeast)}`, value >= target.atLeast]
      : [`≤ ${figure(target.atMost)}`, value <= target.atMost];
  return [name, figure(value), wanted, met ? 'met' : 'MISSED', detail];
}

const results: Result[] = [];
for (const name of command.args.length > 0 ? command.args : suiteNames) {
  const cleanUps: (() => Promise<unknown>)[] = [];
  console.error(`\n${name}`);
  try {
    const suite = ((await import(new URL(`${name}.ts`, folder).href)) as { default: Suite }).default;
    await suite({
      sized: (count) => Math.max(1, Math.round(count * scale)),
      report(result) {
        results.push(result);
        console.error(`  ${rowOf(result).filter(Boolean).join('  ')}`);
      },
      say: (message) => console.error(`  ${message}`),
      onEnd: (cleanUp) => void cleanUps.unshift(cleanUp),
      wants: (part) => part.toLowerCase().includes(only.toLowerCase()),
    });
  } catch (error) {
    console.error(`  Failed: ${messageOf(error)}`);
    process.exitCode = 1;
  }
  for (const cleanUp of cleanUps) await cleanUp();
}
console.log(`\n${table([['WHAT', 'RESULT', 'TARGET', '', 'MEASURED'], ...results.map(rowOf)])}`);
process.exit();
