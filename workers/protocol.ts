import type { Problem } from '@/server/errors';
import type { Report } from '@/server/pipeline/reports';

/** From a supervisor to its worker process. */
export type Command<Spec> = { type: 'run'; spec: Spec } | { type: 'stop' };

/** From a worker process. `ended` is its last. */
export type Message = Report | { type: 'ended'; problem?: Problem; interrupted: boolean };
