import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication } from '@/server/control/applications';
import { audit } from '@/server/control/audit';
import { type OpenedGroup, requireGroup, sealLogKey, storedLogKey } from '@/server/control/groups';
import { deleteLogFolder } from '@/server/control/hosts/log-jobs';
import { DbNull, metadata } from '@/server/control/metadata';
import { whileStopped } from '@/server/control/workers/adoption';
import { workersOf } from '@/server/control/workers/identity';
import { TailraceError, toProblem } from '@/server/errors';
import { newLogKey } from '@/server/log/encryption';
import { usingSource } from '@/server/sources';
import { usingTarget } from '@/server/targets';
import type { PlanOptions } from './plan';

export interface RemoveOptions {
  /** Goes on when a source or target cannot be cleaned up. */
  force?: boolean;
  warn?: (message: string) => void;
}

/** Its delivered data stays. */
export async function removeApplication(actor: Actor, name: string, options: RemoveOptions = {}): Promise<void> {
  authorize(actor, 'dba');
  const { row, target } = await requireApplication(name);
  const { source } = await requireGroup(row.groupName);
  const database = await metadata();
  await whileStopped(row.groupName, [{ kind: row.kind as 'extraction', name }], async () => {
    if (row.mode === 'real-time' || row.origin) {
      await cleanUp(`the source's reader ${row.id}`, options, () =>
        usingSource(source, (opened) => opened.dropReader(row.id)),
      );
    }
    await cleanUp(`the restart tokens of ${name} in its target`, options, () =>
      usingTarget(target, (opened) => opened.forget()),
    );
    await database.$transaction([
      database.application.delete({ where: { name } }),
      database.worker.deleteMany({ where: { kind: row.kind, name } }),
    ]);
  });
  await audit(actor, 'remove', `${row.kind} ${name}`, { before: row.config as object });
}

/** With its log files, and what it made on the source. */
export async function removeGroup(actor: Actor, name: string, options: RemoveOptions = {}): Promise<void> {
  authorize(actor, 'dba');
  const group = await requireGroup(name);
  const database = await metadata();
  refuseInUse(`group ${name}`, await database.application.findMany({ where: { groupName: name } }));
  await whileStopped(name, [{ kind: 'logger', name }], async () => {
    await dropCapture(group, [], options);
    await database.$transaction([
      database.group.delete({ where: { name } }),
      database.worker.deleteMany({ where: { kind: 'logger', name } }),
    ]);
    await deleteLog(group, options);
  });
  await audit(actor, 'remove', `group ${name}`, { before: group.row.config as object });
}

export async function removeConnection(actor: Actor, name: string): Promise<void> {
  authorize(actor, 'dba');
  const { connection } = await metadata();
  const row = await connection.findUnique({ where: { name }, include: { groups: true, applications: true } });
  if (!row) return;
  refuseInUse(`connection ${name}`, [...row.groups, ...row.applications]);
  await connection.delete({ where: { name } });
  await audit(actor, 'remove', `connection ${name}`, { before: { url: row.template } });
}

/** Discards a group's position, log files and registrations, so that it can begin again under `captureId`. */
export async function discardCapture(
  name: string,
  captureId: string,
  options: RemoveOptions & Pick<PlanOptions, 'logPassword'>,
): Promise<void> {
  const group = await requireGroup(name);
  const database = await metadata();
  const { logPassword: password = storedLogKey(group.row)?.password } = options;
  const readers = await database.application.findMany({ where: { groupName: name, mode: 'real-time' } });
  await whileStopped(name, await workersOf(name), async () => {
    await dropCapture(
      group,
      readers.map(({ id }) => id),
      options,
    );
    await database.$transaction([
      database.group.update({
        where: { name },
        data: {
          captureId,
          origin: DbNull,
          logStore: null,
          archivedThrough: 0,
          offloadedThrough: 0,
          sealedLogKey: password ? sealLogKey({ password, key: newLogKey(1) }) : null,
        },
      }),
      database.application.updateMany({
        where: { groupName: name },
        data: { origin: DbNull, checkpoint: DbNull, directives: {} },
      }),
      database.registration.updateMany({ where: { groupName: name }, data: { status: 'history' } }),
      database.logFile.deleteMany({ where: { groupName: name } }),
    ]);
    await deleteLog(group, options);
  });
}

/** The metadata has forgotten the log by now, so a host that is away cannot hold this up. */
async function deleteLog(group: OpenedGroup, { warn }: RemoveOptions): Promise<void> {
  const { captureId, archive } = group.folder;
  await deleteLogFolder(group).catch((error) =>
    warn?.(`${toProblem(error).message} Delete the log's folder ${captureId} by hand.`),
  );
  if (archive)
    warn?.(`The archive ${archive.url} keeps the folder ${captureId}. Delete it when you no longer need it.`);
}

function dropCapture({ source }: OpenedGroup, otherReaders: string[], options: RemoveOptions): Promise<void> {
  return cleanUp(`the source's reader ${source.captureId}`, options, () =>
    usingSource(source, async (opened) => {
      for (const reader of [source.captureId, ...otherReaders]) await opened.dropReader(reader);
      await opened.dropCapture();
    }),
  );
}

async function cleanUp(what: string, { force, warn }: RemoveOptions, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    const { code, message } = toProblem(error);
    const failure = `Cannot remove ${what}. ${message}`;
    if (!force) throw new TailraceError(code, failure, 'Try again, or if the server is gone for good, add --force.');
    warn?.(`${failure} If the server comes back, remove it by hand.`);
  }
}

function refuseInUse(subject: string, users: { name: string }[]): void {
  if (users.length === 0) return;
  throw new TailraceError(
    'bad-config',
    `The ${subject} is used by ${users.map(({ name }) => name).join(', ')}.`,
    'Remove those first.',
  );
}
