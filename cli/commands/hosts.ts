import type { Command } from 'commander';
import { print, say, table } from '@/cli/output';
import { formatBytes } from '@/components/format';
import { localActor } from '@/server/control/actor';
import type { HostView } from '@/server/control/hosts/views';

const views = () => import('@/server/control/hosts/views');

export function addHostCommands(program: Command): void {
  const hosts = program.command('hosts').description('Show the hosts of this installation');

  hosts
    .command('list', { isDefault: true })
    .description('Show each host with its state, release, log files and workers')
    .action(async (_options, command: Command) => {
      const found = await (await views()).listHosts(localActor());
      await print(command, { hosts: found }, () => describeHosts(found));
    });

  hosts
    .command('forget <name>')
    .description('Take a host that is gone off the list')
    .action(async (name: string, _options, command: Command) => {
      await (await views()).forgetHost(localActor(), name);
      say(`${name} is off the list, until a Listener starts there again.`);
      await print(command, { name, forgotten: true });
    });
}

function describeHosts(hosts: HostView[]): string {
  if (hosts.length === 0) return 'No Listener has run yet. Start one with `tailrace start`.';
  const rows = hosts.map(({ name, state, version, address, freeBytes, logs, workers }) => [
    name,
    state,
    version,
    address ?? '-',
    formatBytes(freeBytes),
    logs.join(', ') || '-',
    workers.map((worker) => `${worker.kind} ${worker.name}`).join(', ') || '-',
  ]);
  return table([['NAME', 'STATE', 'VERSION', 'ADDRESS', 'FREE', 'LOG FILES OF', 'WORKERS'], ...rows]);
}
