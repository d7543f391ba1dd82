// Everything that checks the project. The last line counts tests, and any other step that failed as one failure.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child } from '@/demo/servers/child';
import { findProgram, getProgram, programNames } from '@/demo/servers/programs';
import { createScratch } from '@/demo/servers/scratch';
import { messageOf } from '@/server/errors';
import { root, tool } from './paths';
import { noteSkip, printSkips } from './skipped-suites';
import { countPlaywright, countVitest, noTests, sum, type Counts } from './test-counts';

if (process.argv.length > 2) {
  console.error('"npm test" takes no arguments. To run some tests only: npx vitest run FILE');
  process.exit(2);
}

const scratch = await createScratch('test');
const skipsFile = (process.env.TAILRACE_SKIPS_FILE = join(scratch.path, 'skips'));
const results: { name: string; counts: Counts }[] = [];

interface StepOptions {
  env?: Record<string, string>;
  /** A test runner's JSON report. Its output is shown as it comes; that of other steps only if they fail. */
  report?: { file: string; count: (json: string) => Counts };
}

async function step(name: string, [command, ...args]: [string, ...string[]], { env, report }: StepOptions = {}) {
  const startedMs = Date.now();
  const onOutput = report && ((text: string) => process.stdout.write(text));
  const child = new Child(tool(command), args, { cwd: root, env: { ...process.env, ...env }, onOutput });
  const succeeded = (await child.exited) === 0;
  if (!succeeded && !report) process.stdout.write(child.output);
  const counts = report && existsSync(report.file) ? report.count(readFileSync(report.file, 'utf8')) : noTests;
  results.push({ name, counts: { ...counts, failed: counts.failed || Number(!succeeded) } });
  console.log(`${name}: ${succeeded ? 'ok' : 'FAILED'} (${Math.round((Date.now() - startedMs) / 1000)} s)`);
  return succeeded;
}

async function getPrograms(): Promise<void> {
  for (const name of programNames) {
    await getProgram(name).catch((error) => {
      console.log(messageOf(error));
      if (process.env.CI === 'true') results.push({ name: `installing ${name}`, counts: { ...noTests, failed: 1 } });
    });
  }
}

function runVitest() {
  const file = join(scratch.path, 'vitest.json');
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${file}`];
  return step('unit and integration tests', ['vitest', 'run', ...reporters], { report: { file, count: countVitest } });
}

async function runBrowserTests(): Promise<void> {
  const name = 'browser tests';
  const chromium = process.env.TAILRACE_CHROMIUM ?? findProgram('chromium');
  if (!chromium) {
    noteSkip({ suite: 'tests/browser', program: 'chromium' });
    results.push({ name, counts: { ...noTests, skipped: 1 } });
    return;
  }
  const file = join(scratch.path, 'playwright.json');
  await step(name, ['playwright', 'test', '--reporter=list,json'], {
    env: { TAILRACE_CHROMIUM: chromium, PLAYWRIGHT_JSON_OUTPUT_FILE: file },
    report: { file, count: countPlaywright },
  });
}

console.log('Building, and getting the programs that the tests need...');
const [built] = await Promise.all([
  step('build', ['tsx', 'scripts/build.ts', '--if-stale']),
  getPrograms().then(() => step('format', ['prettier', '--check', '.'])),
]);
// Types and lint read what the build generates. They take one core, and the browser tests about one more.
if (built) {
  await runVitest();
  await Promise.all([
    runBrowserTests(),
    step('types', ['tsc']).then(() => step('lint', ['eslint', '--max-warnings=0', '.'])),
  ]);
}

console.log();
printSkips(skipsFile);
await scratch.remove();
const { passed, failed, skipped } = sum(results.map((result) => result.counts));
for (const { name, counts } of results) if (counts.failed > 0) console.log(`Failed: ${name}`);
console.log(`${passed} passed, ${failed} failed, ${skipped} skipped`);
process.exitCode = failed > 0 ? 1 : 0;
