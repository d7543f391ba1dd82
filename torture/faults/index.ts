import { setTimeout as sleep } from 'node:timers/promises';
import type { Role } from '@/torture/rig';
import { diskFaults } from './disks';
import { type FaultKind, striking } from './fault';
import { listenerFaults } from './listeners';
import { networkFaults } from './network';
import { workerFaults } from './workers';

function crash(role: Role, weight: number): FaultKind {
  return striking(
    weight,
    (rig) => rig.servers.filter((server) => server.role === role),
    async ({ server }, _, random) => {
      await server.halt({ crash: true });
      await sleep(random.below(1000));
      await server.resume();
      return true;
    },
  );
}

export const FAULTS: Record<string, FaultKind> = {
  ...workerFaults,
  ...listenerFaults,
  ...networkFaults,
  ...diskFaults,
  'crash-source': crash('source', 12),
  'crash-target': crash('target', 12),
  'crash-metadata': crash('metadata', 10),
  'crash-broker': crash('broker', 4),
};
