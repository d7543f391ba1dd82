import type { Command } from 'commander';
import { print, say, table } from '@/cli/output';
import { localActor } from '@/server/control/actor';
import type { AlertView } from '@/server/control/alerts/views';

export function addAlertCommands(program: Command): void {
  const alerts = program.command('alerts').description('Show alerts, and test their channels');

  alerts
    .command('list', { isDefault: true })
    .description('Show the alerts that are firing')
    .option('--resolved', 'show the latest resolved ones instead')
    .action(async ({ resolved }: { resolved?: boolean }, command: Command) => {
      const { firingAlerts, resolvedAlerts } = await import('@/server/control/alerts/views');
      const { readiness } = await import('@/server/control/metrics/health');
      const found = resolved ? (await resolvedAlerts(localActor())).items : await firingAlerts(localActor());
      if (!(await readiness()).listener) say('No Listener is running, so no alert fires or resolves.');
      const none = resolved ? 'No alert has resolved.' : 'No alert is firing.';
      await print(command, { alerts: found }, () => (found.length > 0 ? describeAlerts(found) : none));
    });

  alerts
    .command('test <channel>')
    .description('Send a test message to a channel')
    .action(async (channel: string, _options, command: Command) => {
      await (await import('@/server/control/alerts/outbox')).testChannel(localActor(), channel);
      say(`The channel ${channel} took the message.`);
      await print(command, { channel, sent: true });
    });
}

function describeAlerts(alerts: AlertView[]): string {
  const rows = alerts.map(({ firedAt, condition, message }) => [firedAt, condition, message.replaceAll('\n', ' ')]);
  const unsent = alerts.flatMap(({ channels }) =>
    channels.flatMap(({ name, error }) => (error ? [`Not sent to ${name}: ${error}`] : [])),
  );
  return [table([['FIRED', 'CONDITION', 'MESSAGE'], ...rows]), ...new Set(unsent)].join('\n\n');
}
