import type { Engine } from './databases';

export type TargetKind = Engine | 'kafka' | 'files';

/** One way from a source to a target. */
export interface Flow {
  /** Also that of its application, and of its database, topic or folder. */
  name: string;
  source: Engine;
  target: TargetKind;
  realTime: boolean;
  /** As the process list has it. */
  worker: string;
}

export const loggerOf = (source: Engine) => `logger ${source}`;

function flow(source: Engine, target: TargetKind, realTime = false): Flow {
  const name = `${source}_${target}${realTime ? '_realtime' : ''}`;
  return { name, source, target, realTime, worker: `${target === 'kafka' ? 'publisher' : 'extraction'} ${name}` };
}

export const FLOWS: Flow[] = (['postgres', 'mysql'] as const).flatMap((source) => [
  ...(['postgres', 'mysql', 'kafka', 'files'] as const).map((target) => flow(source, target)),
  flow(source, source, true),
]);

/** Files are switched and expire soon, so that faults meet both. */
export function groupConfig(source: Engine, flows: Flow[]): object {
  return {
    connection: source,
    fileSwitch: { records: 100 },
    retention: { days: 60 / 86_400 },
    ...(flows.every((flow) => flow.source !== source || flow.realTime) && { mode: 'batch' }),
    ...(source === 'postgres'
      ? { tables: [{ name: 'public.entries', replicaIdentity: 'full' }, 'public.*'] }
      : { tables: ['bank.*'], compression: 'lz4', encryption: { password: 'torture' } }),
  };
}

export function applicationConfig({ name, source, target, realTime }: Flow): object {
  return {
    group: source,
    target: name,
    initialLoad: true,
    ...(realTime && { mode: 'real-time' }),
    ...(target === 'kafka' && { topic: name, partitions: 1, encoding: 'json', tableName: '{table}' }),
    ...(target === 'files' && { format: 'jsonl', fileSeconds: 0.5 }),
  };
}
