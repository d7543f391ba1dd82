import type { Command } from 'commander';
import { parsePort } from '@/cli/arguments';
import type { DemoOptions, Prelude } from '@/demo/show';

export function asDemoCommand(command: Command, prelude?: Prelude): Command {
  return command
    .description('Replicate a busy shop database into a second one, with the console watching')
    .option('--port <number>', "the console's port (default: 3000, or a free one)", parsePort)
    .option('--kafka', 'also publish the changes to an Apache Kafka broker')
    .option('--mysql', 'also replicate a MySQL database, into MySQL and PostgreSQL')
    .action(async (options: DemoOptions) => (await import('@/demo/show')).showDemo(options, prelude));
}

export function addDemoCommand(program: Command): void {
  asDemoCommand(program.command('demo'));
}
