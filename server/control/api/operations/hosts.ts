import { operation, text } from '@/server/control/api/operation';
import { forgetHost, listHosts } from '@/server/control/hosts/views';

export const hostOperations = {
  'GET /hosts': operation({
    summary: 'Each host with its state, release, log files and workers',
    role: 'viewer',
    run: async (actor) => ({ hosts: await listHosts(actor) }),
  }),
  'DELETE /hosts/{name}': operation({
    summary: 'Take a host that is gone off the list',
    role: 'dba',
    input: { name: text },
    run: (actor, { name }) => forgetHost(actor, name),
  }),
};
