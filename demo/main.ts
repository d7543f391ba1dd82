import { Command, InvalidArgumentError } from 'commander';
import { run } from '@/demo/servers/child';
import { freePort, isPortFree } from '@/demo/servers/free-port';
import { hashInputs, isBuiltFrom } from '@/scripts/build-stamp';
import { root, tool } from '@/scripts/paths';
import { messageOf } from '@/server/errors';
import { kafkaEvents } from './kafka-events';
import { mysqlBilling } from './mysql-billing';
import { postgresShop } from './postgres-shop';
import { runTailrace } from './run-tailrace';
import { Stage, type Contribution, type Part } from './stage';

const usualPort = 3000;

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 1 to 65535.');
}

const options = new Command('npm run demo --')
  .description('Replicates a busy shop database into a second one, with the console watching.')
  .option('--port <number>', `the console's port (default: ${usualPort}, or a free one)`, parsePort)
  .option('--kafka', 'also publish the changes to an Apache Kafka broker')
  .option('--mysql', 'also replicate a MySQL database, into MySQL and PostgreSQL')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<{ port?: number; kafka?: boolean; mysql?: boolean }>();

const parts: Part[] = [postgresShop, ...(options.kafka ? [kafkaEvents] : []), ...(options.mysql ? [mysqlBilling] : [])];

async function perform(stage: Stage): Promise<never> {
  if (options.port && !(await isPortFree(options.port))) {
    throw new Error(`Port ${options.port} is not available.\nFix: choose another, or leave out --port.`);
  }
  if (!isBuiltFrom(hashInputs())) {
    stage.say('Building Tailrace, which takes about a minute...');
    await run(tool('tsx'), ['scripts/build.ts'], { cwd: root });
  }
  const contributions: Contribution[] = [];
  for (const part of parts) contributions.push(await part(stage));
  const port = options.port ?? ((await isPortFree(usualPort)) ? usualPort : await freePort());
  const facts = [await runTailrace(stage, contributions, port), ...contributions.map((part) => part.facts)];
  const lines = facts.flatMap((group) => Object.entries(group)).map(([label, text]) => `  ${label.padEnd(10)}${text}`);
  console.log(`\nTailrace is running.\n\n${lines.join('\n')}\n\nCtrl-C stops everything and removes the demo's data.`);
  return stage.broken;
}

// The handlers stay on: npm passes on a Ctrl-C that the terminal has already sent to us.
const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
});

const stage = new Stage();
try {
  await Promise.race([perform(stage), stage.broken, interrupted]);
  stage.say('\nStopping...');
} catch (error) {
  stage.say(`\n${messageOf(error)}`);
  process.exitCode = 1;
}
await stage.stop();
// Whatever was still starting is ended by the janitor once we are gone.
process.exit();
