import { TailraceError } from '@/server/errors';
import type { Dbmover } from './dbmover';
import { type Draft, freshName } from './draft';
import type { Settings } from './settings-file';

const SOURCES: Record<string, { scheme: string; port: number }> = {
  ORA: { scheme: 'oracle', port: 1521 },
  UDB: { scheme: 'db2', port: 50000 },
  MSS: { scheme: 'sqlserver', port: 1433 },
  MYS: { scheme: 'mysql', port: 3306 },
  PGS: { scheme: 'postgres', port: 5432 },
};
const MAINFRAME_TYPES = ['ADA', 'AS4', 'DB2', 'DCM', 'IDL', 'IMS', 'VSM'];

export interface ImportedGroup {
  instance: string;
  /** Undefined where Tailrace cannot read the source. */
  name?: string;
}

/** Turns a pwxccl.cfg into a connection and a group. */
export function importLogger(file: string, settings: Settings, dbmover: Dbmover, draft: Draft): ImportedGroup {
  const [dbid, type] = ['DBID', 'DB_TYPE'].map((key) => {
    const setting = settings.get(key);
    if (setting) return setting;
    throw new TailraceError('bad-config', `${file} has no ${key}.`, "Import the Logger's whole file.");
  });
  if (!/^[\w$#@.-]+$/.test(dbid!.value)) throw dbid!.refusal('one word');
  const instance = dbid!.value;
  if (MAINFRAME_TYPES.includes(type!.value.toUpperCase())) {
    settings.settle('not-supported', [['*', 'Tailrace cannot read z/OS or IBM i sources.']]);
    return { instance };
  }
  settleFixed(settings);
  const { scheme, port } = type!.oneOf(SOURCES);
  const name = freshName(instance.toLowerCase(), draft.connections);
  dbid!.carried(`The name of groups.${name}.`);
  type!.carried(`connections.${name} is a URL that starts with ${scheme}://.`);

  const override = settings.get('CONN_OVR');
  override?.carried(`It chose the CAPI_CONNECTION for connections.${name}.`);
  const place = dbmover.placeOf(scheme, instance, name, override?.value);
  const login = settings.get('CAPTURE_NODE_UID');
  if (place.user) login?.notNeeded('The CAPI_CONNECTION names the database user.');
  else login?.carried(`The user in connections.${name}.`);
  const known = (text: string | undefined, what: string) =>
    text ? encodeURIComponent(text) : draft.variable(name, what, `The ${what} of the source ${instance}.`);
  const [user, password] = [known(place.user ?? login?.value, 'user'), known(undefined, 'password')];
  for (const key of ['CAPTURE_NODE_PWD', 'CAPTURE_NODE_EPWD']) {
    settings.get(key)?.carried(`As ${password}: no password is copied.`);
  }
  const address = `${known(place.host, 'host')}:${place.port ?? port}/${known(place.database, 'database')}`;
  draft.connections[name] = { url: `${scheme}://${user}:${password}@${address}` };

  const tables = draft.variable(name, 'tables', `The tables to capture from ${instance}, such as SALES.*`);
  draft.tasks.add(
    `Choose the tables of groups.${name}. PowerExchange keeps registrations and maps in binary files, which cannot be read.`,
  );
  draft.groups[name] = { connection: name, tables: [tables], ...groupKeys(settings, name, draft) };
  return { instance, name };
}

function groupKeys(settings: Settings, name: string, draft: Draft): Record<string, unknown> {
  const keys: Record<string, unknown> = {};
  const at = (key: string) => `groups.${name}.${key}`;

  const image = settings.get('CAPT_IMAGE');
  if (image) keys.images = image.oneOf({ BA: 'both', AI: 'after' });
  image?.carried(`${at('images')}.`);

  const end = settings.get('COLL_END_LOG');
  if (end) keys.mode = end.oneOf({ 0: 'continuous', 1: 'batch' });
  end?.carried(`${at('mode')}.`);
  if (keys.mode === 'batch') draft.tasks.add(`Schedule the Logger of ${name} in a workflow: it is in batch mode.`);

  const [criterion, amount] = [settings.get('FILE_SWITCH_CRIT'), settings.get('FILE_SWITCH_VAL')];
  const unit = criterion?.oneOf({ M: 'minutes', R: 'records' }) ?? 'minutes';
  if (amount) keys.fileSwitch = { [unit]: amount.whole(1) };
  for (const setting of [criterion, amount]) {
    if (amount) setting?.carried(`${at(`fileSwitch.${unit}`)}. A file is also closed by size and by age.`);
    else setting?.notNeeded('There is no FILE_SWITCH_VAL to go with it.');
  }

  const days = settings.get('COND_CDCT_RET_P');
  if (days?.whole(0) === 0) {
    days.notSupported(`A period of 0 has no counterpart. Set ${at('retention.days')}.`);
  } else if (days) {
    keys.retention = { days: days.whole(1) };
    days.carried(`${at('retention.days')}. A file that an application has not read is kept longer.`);
  }
  const deletes = settings.get('LOGGER_DELETES_EXPIRED_CDCT_RECORDS');
  if (deletes?.flag()) deletes.notNeeded('The Logger always deletes expired files.');
  else deletes?.notSupported(`The Logger always deletes expired files. To keep them, raise ${at('retention.days')}.`);

  const strength = settings.get('ENCRYPTOPT');
  const passwords = ['ENCRYPTPWD', 'ENCRYPTEPWD'].flatMap((key) => settings.get(key) ?? []);
  // The password may have been given at the cold start instead.
  if (strength || passwords.length > 0) {
    const password = draft.variable(name, 'log_password', `A password for the log files of ${name}.`);
    keys.encryption = { password, bits: strength?.oneOf({ AES128: 128, AES192: 192, AES256: 256 }) ?? 256 };
    strength?.carried(`${at('encryption.bits')}.`);
    for (const setting of passwords) setting.carried(`As ${password}: no password is copied.`);
  }
  return keys;
}

function settleFixed(settings: Settings): void {
  settings.settle('not-needed', [
    ['CONDENSENAME', '`tailrace logger` commands name the group.'],
    ['CAPTURE_NODE', 'Tailrace connects to the database itself.'],
    ['EXT_CAPT_MASK CHKPT_*', 'Log files are kept under TAILRACE_HOME.'],
    ['PROMPT', 'A cold start asks first, unless it is given --yes.'],
    ['NO_DATA_WAIT', 'A continuous Logger never sleeps. For cycles, use mode: batch and a workflow.'],
    ['NO_DATA_WAIT2', 'A batch Logger ends as soon as it reaches the end of the log.'],
    ['FILE_FLUSH_VAL', 'Continuous readers see a change as soon as it is on disk.'],
    ['FILE_SWITCH_MIN', "A table's first change causes no file switch."],
    ['STATS VERBOSE', 'Statistics are always kept, and shown in the console.'],
    ['CONDENSE_SHUTDOWN_TIMEOUT SIGNALLING', 'A Logger can be stopped or killed at any moment, and loses nothing.'],
    ['MAX_RETENTION_EXPIRY_DAYS', 'Retention keeps whatever an application has not read.'],
  ]);
  settings.settle('not-supported', [
    ['SEQUENCE_TOKEN RESTART_TOKEN', "PowerExchange's tokens cannot be used. Capture begins at `tailrace apply`."],
    ['GROUPDEFS', 'Define one group for each set of tables that needs log files of its own.'],
  ]);
}
