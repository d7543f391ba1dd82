import type { Command } from 'commander';
import { parsePort } from '@/cli/arguments';
import { say } from '@/cli/output';
import { stopSignal } from '@/cli/signals';
import { keepMemoryLevel } from '@/server/garbage';

interface StartOptions {
  port: number;
  host: string;
  console: boolean;
  metricsPort?: number;
  metricsHost: string;
}

export function addStartCommand(program: Command): void {
  program
    .command('start')
    .description('Run the console, and every Logger, extraction and publisher that is not in batch mode')
    .option('--port <number>', "the console's port", parsePort, 3000)
    .option('--host <address>', "the console's address", '127.0.0.1')
    .option('--no-console', 'run the workers only')
    .option('--metrics-port <number>', 'serve /metrics and /health on this port, with no login', parsePort)
    .option('--metrics-host <address>', "that port's address", '127.0.0.1')
    .action(async (options: StartOptions) => {
      const stop = stopSignal();
      keepMemoryLevel();
      const { runListener } = await import('@/workers/listener');
      const { runScheduler } = await import('@/workers/scheduler');
      const { runMonitor } = await import('@/workers/monitor');
      const { runSchemaWatch } = await import('@/workers/schema-watch');
      const log = (message: string) => say(`${new Date().toISOString()} ${message}`);
      if (options.metricsPort !== undefined) {
        const { serveMetrics } = await import('@/workers/monitor-server');
        log(`Metrics are at ${await serveMetrics(options.metricsHost, options.metricsPort, stop)}/metrics`);
      }
      const host = await (await import('@/workers/host')).startHost(log);
      try {
        const served =
          options.console && (await (await import('@/workers/keep-console')).keepConsole(options, stop, log));
        log('The Listener is running. Ctrl-C stops it.');
        await Promise.all([runListener, runScheduler, runMonitor, runSchemaWatch].map((run) => run(stop, log)));
        if (served) await served.stopped;
      } finally {
        await host.leave();
      }
    });
}
