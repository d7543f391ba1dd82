import { randomInt } from 'node:crypto';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { parseSeconds } from '@/cli/arguments';
import { say, write } from '@/cli/output';
import { FAULTS } from './faults';
import { FLOWS } from './flows';
import { Results } from './results';
import { torture } from './run';

const DEFAULT_FAULTS = 100;
const SOAK_SECONDS = 3600;
const REPORT_MS = 15_000;

function parseCount(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 999999999.');
}

interface Options {
  seed?: number;
  faults?: number;
  seconds?: number;
  flows?: string[];
  kinds?: string[];
  inFlight: number;
  rate: number;
  soak?: boolean;
  out?: string;
}

const command = new Command('npm run torture --')
  .description('Replicates bank transfers under faults, and checks every target against the whole history.')
  .option('--seed <number>', 'fixes the workload and the faults that are drawn (default: any)', parseCount)
  .option(
    '--faults <count>',
    `ends after this many have hit (default: ${DEFAULT_FAULTS}, without --seconds)`,
    parseCount,
  )
  .option('--seconds <count>', 'starts no fault after this long', parseSeconds)
  .addOption(new Option('--flows <names...>', 'the default is all').choices(FLOWS.map(({ name }) => name)))
  .addOption(new Option('--kinds <names...>', 'of fault; the default is all').choices(Object.keys(FAULTS)))
  .option('--in-flight <count>', 'faults at once', parseCount, 4)
  .option('--rate <count>', 'UOWs per second at each source', parseCount, 5)
  .addOption(
    new Option('--soak', 'no faults: judges memory and handles, over an hour or --seconds').conflicts([
      'faults',
      'kinds',
    ]),
  )
  .option('--out <folder>', 'for the results (default: torture-results/SEED)')
  .parse();
const { seed = randomInt(1, 1e6), soak = false, inFlight, rate, ...options } = command.opts<Options>();
if (process.platform !== 'linux') command.error('It needs Linux, whose /proc shows it the processes.');

const flows = FLOWS.filter(({ name }) => options.flows?.includes(name) ?? true);
const title = `Seed ${seed}, ${flows.length} flows, ${rate} UOWs per second at each source`;
const results = new Results(options.out ?? join('torture-results', String(seed)), title, say);
say(`${title}. Results go to ${results.folder}. Ctrl-C ends the run in order, and a second one at once.`);

const stop = new AbortController();
process.once('SIGINT', () => stop.abort());
setInterval(() => (results.report(), say(results.summary)), REPORT_MS);
await torture(
  {
    seed,
    flows,
    soak,
    inFlight,
    uowsPerSecond: rate,
    kinds: options.kinds ?? Object.keys(FAULTS),
    faults: options.faults ?? (options.seconds === undefined ? DEFAULT_FAULTS : Infinity),
    seconds: options.seconds ?? (soak ? SOAK_SECONDS : Infinity),
    stop: stop.signal,
  },
  results,
);
await write(`${results.report()}\n`);
process.exit(results.passed ? 0 : 1);
