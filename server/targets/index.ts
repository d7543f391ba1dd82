import { TailraceError } from '@/server/errors';
import { type ConnectionKind, connectionKind } from '@/server/schemas/connection-kind';
import type { FileOptions } from '@/server/schemas/file-options';
import type { KafkaOptions } from '@/server/schemas/kafka-options';
import type { SqlOptions } from '@/server/schemas/sql-options';
import type { Target, TargetSpec } from './target';

/** `options` are the application's keys for its kind of target, as that kind's schema has parsed them. */
export interface ConfiguredTarget extends TargetSpec {
  options: object;
}

/** Each is imported on first use, so that a worker loads one driver only. */
const targets: Partial<Record<ConnectionKind, (spec: TargetSpec, options: object) => Promise<Target>>> = {
  async file(spec, options) {
    return new (await import('./files')).FileTarget(spec, options as FileOptions);
  },
  async kafka(spec, options) {
    return new (await import('./kafka')).KafkaTarget(spec, options as KafkaOptions);
  },
  async postgres(spec, options) {
    const [{ SqlTarget }, { postgresDialect }] = await Promise.all([
      import('./sql'),
      import('./sql/postgres/connection'),
    ]);
    const sqlSpec = { ...(options as SqlOptions), ...spec };
    return new SqlTarget(sqlSpec, postgresDialect(sqlSpec));
  },
  async mysql(spec, options) {
    const [{ SqlTarget }, { mysqlDialect }] = await Promise.all([import('./sql'), import('./sql/mysql/connection')]);
    const sqlSpec = { ...(options as SqlOptions), ...spec };
    return new SqlTarget(sqlSpec, mysqlDialect(sqlSpec));
  },
};

export async function openTarget({ options, ...spec }: ConfiguredTarget): Promise<Target> {
  const kind = connectionKind(spec.url);
  const open = kind && targets[kind];
  if (open) return open(spec, options);
  const kinds = Object.keys(targets).join(', ');
  throw new TailraceError('bad-config', `A ${kind} connection cannot be a target.`, `Use one of ${kinds}.`);
}

export async function usingTarget<Result>(
  spec: ConfiguredTarget,
  work: (target: Target) => Promise<Result>,
): Promise<Result> {
  const target = await openTarget(spec);
  try {
    return await work(target);
  } finally {
    await target.close();
  }
}
