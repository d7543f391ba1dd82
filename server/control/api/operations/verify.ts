import { operation, text } from '@/server/control/api/operation';
import { beginCutover } from '@/server/control/verify/cutover';
import { cancelJob, inBackground, listJobs } from '@/server/control/verify/jobs';
import { beginVerify } from '@/server/control/verify/verify';
import { cutoverRequest, verifyRequest } from '@/server/schemas/verification';

const comparison = verifyRequest.omit({ repair: true }).shape;

export const verifyOperations = {
  'POST /applications/{name}/verify': operation({
    summary: "Start comparing an extraction's target with its source",
    role: 'operator',
    input: { name: text, ...comparison },
    run: async (actor, { name, ...request }) =>
      inBackground(await beginVerify(actor, name, { ...request, repair: false })),
  }),
  'POST /applications/{name}/repair': operation({
    summary: 'Start comparing, and mend the rows that differ',
    role: 'dba',
    input: { name: text, ...comparison },
    run: async (actor, { name, ...request }) =>
      inBackground(await beginVerify(actor, name, { ...request, repair: true })),
  }),
  'POST /applications/{name}/cutover': operation({
    summary: 'Start ending a migration: drain, verify, advance sequences and stop',
    role: 'dba',
    input: { name: text, ...cutoverRequest.shape },
    run: async (actor, { name, ...request }) => inBackground(await beginCutover(actor, name, request)),
  }),
  'GET /applications/{name}/verifications': operation({
    summary: 'Its verifications, repairs and cutovers, newest first, with progress or outcome',
    role: 'viewer',
    input: { name: text },
    run: async (actor, { name }) => ({ verifications: await listJobs(actor, name) }),
  }),
  'POST /applications/{name}/verifications/cancel': operation({
    summary: 'Cancel the one that is running',
    role: 'operator',
    input: { name: text },
    run: (actor, { name }) => cancelJob(actor, name),
  }),
};
