import { freePort, isPortFree } from '@/demo/servers/free-port';
import { messageOf } from '@/server/errors';
import { kafkaEvents } from './kafka-events';
import { mysqlBilling } from './mysql-billing';
import { postgresShop } from './postgres-shop';
import { runTailrace } from './run-tailrace';
import { Stage, type Contribution, type Part } from './stage';

const usualPort = 3000;

export interface DemoOptions {
  port?: number;
  kafka?: boolean;
  mysql?: boolean;
}

/** What must come first, such as a build. */
export type Prelude = (stage: Stage) => Promise<void>;

async function perform(stage: Stage, options: DemoOptions, prelude?: Prelude): Promise<never> {
  if (options.port && !(await isPortFree(options.port))) {
    throw new Error(`Port ${options.port} is not available.\nFix: choose another, or leave out --port.`);
  }
  await prelude?.(stage);
  const parts: Part[] = [
    postgresShop,
    ...(options.kafka ? [kafkaEvents] : []),
    ...(options.mysql ? [mysqlBilling] : []),
  ];
  const contributions: Contribution[] = [];
  for (const part of parts) contributions.push(await part(stage));
  const port = options.port || ((await isPortFree(usualPort)) ? usualPort : await freePort());
  const facts = [await runTailrace(stage, contributions, port), ...contributions.map((part) => part.facts)];
  const lines = facts.flatMap((group) => Object.entries(group)).map(([label, text]) => `  ${label.padEnd(10)}${text}`);
  console.log(`\nTailrace is running.\n\n${lines.join('\n')}\n\nCtrl-C stops everything and removes the demo's data.`);
  return stage.broken;
}

/** Runs the demo until it is interrupted or breaks, and then ends this process. */
export async function showDemo(options: DemoOptions, prelude?: Prelude): Promise<never> {
  // The handlers stay on: npm passes on a Ctrl-C that the terminal has already sent to us.
  const interrupted = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });

  const stage = new Stage();
  try {
    await Promise.race([perform(stage, options, prelude), stage.broken, interrupted]);
    stage.say('\nStopping...');
  } catch (error) {
    stage.say(`\n${messageOf(error)}`);
    process.exitCode = 1;
  }
  await stage.stop();
  // Whatever was still starting is ended by the janitor once we are gone.
  process.exit();
}
