import type { Command } from 'commander';
import { parsePort } from '@/cli/arguments';
import { say } from '@/cli/output';
import { stopSignal } from '@/cli/signals';

export function addStartCommand(program: Command): void {
  program
    .command('start')
    .description('Run the console, and every Logger, extraction and publisher that is not in batch mode')
    .option('--port <number>', "the console's port", parsePort, 3000)
    .option('--host <address>', "the console's address", '127.0.0.1')
    .option('--no-console', 'run the workers only')
    .action(async (options: { port: number; host: string; console: boolean }) => {
      const stop = stopSignal();
      const { runListener } = await import('@/workers/listener');
      const log = (message: string) => say(`${new Date().toISOString()} ${message}`);
      const served =
        options.console && (await (await import('@/workers/keep-console')).keepConsole(options, stop, log));
      log('The Listener is running. Ctrl-C stops it.');
      await runListener(stop, log);
      if (served) await served.stopped;
    });
}
