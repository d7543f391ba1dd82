import { posix } from 'node:path';
import { Document } from 'yaml';
import { type Actor, authorize } from '@/server/control/actor';
import { TailraceError } from '@/server/errors';
import { MAX_IMPORT_BYTES, MAX_IMPORT_FILES, type Outcome } from '@/server/schemas/import';
import { Dbmover } from './dbmover';
import { Draft, freshName } from './draft';
import { type ImportedGroup, importLogger } from './logger';
import { type ImportedProducer, importProducer } from './producer';
import { importPublisher } from './publisher';
import { type FileKind, type InputFile, readSettingsFile, Settings, type SettingsFile } from './settings-file';

export interface ImportResult {
  yaml: string;
  /** Every setting of every file. No value is repeated here, since it may be a password. */
  settings: { file: string; line: number; key: string; outcome: Outcome; note: string }[];
  /** What to give each `${NAME}` in the YAML. */
  variables: { name: string; meaning: string }[];
  /** What else to do before applying it. */
  tasks: string[];
  /** Files that hold none of the settings that can be imported. */
  skipped: string[];
}

/** Turns PowerExchange's configuration files into a tailrace.yaml. It stores nothing, and connects to nothing. */
export function importPowerExchange(actor: Actor, inputs: InputFile[]): ImportResult {
  authorize(actor, 'dba');
  if (inputs.length > MAX_IMPORT_FILES || inputs.reduce((sum, { text }) => sum + text.length, 0) > MAX_IMPORT_BYTES) {
    const message = `An import takes up to ${MAX_IMPORT_FILES} files and ${MAX_IMPORT_BYTES >> 20} MB.`;
    throw new TailraceError('bad-config', message, 'Give only the configuration files.');
  }
  const sorted = inputs.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const files = sorted.flatMap((input) => readSettingsFile(input) ?? []);
  if (files.length === 0) {
    throw new TailraceError(
      'bad-config',
      'None of the files holds PowerExchange settings.',
      "Give pwxccl.cfg, dbmover.cfg, the Publisher's .cfg files and its producer.properties.",
    );
  }
  const ofKind = (kind: FileKind) => files.filter((file) => file.kind === kind);
  const draft = new Draft();
  const dbmover = new Dbmover(new Settings(ofKind('dbmover').flatMap(({ settings }) => settings)));
  const groups = importLoggers(ofKind('logger'), dbmover, draft);
  importPublishers(ofKind, groups, dbmover, draft);

  const yaml = yamlOf(draft);
  return {
    yaml,
    settings: files.flatMap(({ settings }) =>
      settings.map(({ file, line, key, outcome, note }) => ({ file, line, key, outcome, note })),
    ),
    variables: variablesOf(draft).map(([name, meaning]) => ({ name, meaning })),
    tasks: [...draft.tasks],
    skipped: sorted.map(({ name }) => name).filter((name) => !files.some((file) => file.name === name)),
  };
}

function importLoggers(files: SettingsFile[], dbmover: Dbmover, draft: Draft): ImportedGroup[] {
  const seen = new Map<string, string>();
  return files.map(({ name, settings }) => {
    const group = importLogger(name, new Settings(settings), dbmover, draft);
    const other = seen.get(group.instance.toLowerCase());
    seen.set(group.instance.toLowerCase(), name);
    if (other === undefined) return group;
    const message = `${other} and ${name} both define the Logger of ${group.instance}.`;
    throw new TailraceError('bad-config', message, 'Leave out the file that is not in use.');
  });
}

/** The Publisher's files in one folder make one instance. */
function importPublishers(
  ofKind: (kind: FileKind) => SettingsFile[],
  groups: ImportedGroup[],
  dbmover: Dbmover,
  draft: Draft,
): void {
  const producers = new Map<SettingsFile | undefined, ImportedProducer & { name: string }>();
  const connect = (file: SettingsFile | undefined) => {
    const name = producers.get(file)?.name ?? freshName('kafka', draft.connections);
    if (!producers.has(file)) {
      producers.set(file, { name, ...importProducer(new Settings(file?.settings ?? []), name, draft) });
      if (!file)
        draft.tasks.add(
          `There is no producer.properties, so add any login to connections.${name}, or ?sslmode=disable if it has no TLS.`,
        );
    }
    draft.connections[name] = { url: producers.get(file)!.url };
    return producers.get(file)!;
  };
  const usedRules = new Set<SettingsFile | undefined>();

  const folders = new Set(ofKind('publisher').map(({ name }) => posix.dirname(name)));
  for (const folder of folders) {
    const own = ofKind('publisher').filter(({ name }) => posix.dirname(name) === folder);
    const settings = new Settings(own.flatMap((file) => file.settings));
    const source = sourceOf(settings, groups, dbmover);
    if (source && !source.name) {
      settings.settle('not-supported', [['*', `Tailrace cannot read its source, ${source.instance}.`]]);
      continue;
    }
    const instance = folder.split('/').findLast((part) => !/^(config|\.*)$/i.test(part));
    const wanted = folders.size > 1 && instance ? instance : `${source?.name ?? 'pwx'}-to-kafka`;
    const name = freshName(wanted, draft.publishers);
    const group = source?.name ?? draft.variable(name, 'group', `The group that ${name} publishes.`);
    settings.get('Extract.pwxCapiConnectionName')?.carried(`publishers.${name}.group.`);

    const properties = settings.get('Connector.kafkaProducerPropertiesFile');
    const producerFile = named(ofKind('producer'), folder, properties?.value ?? 'producer.properties');
    const producer = connect(producerFile);
    if (producerFile) properties?.carried(`connections.${producer.name}, from ${producerFile.name}.`);
    else properties?.notSupported('That file is not among those imported. Add it, and import again.');

    const rulesPath = settings.get('Formatter.captureColumnValuesFile')?.value;
    const rules = rulesPath ? named(ofKind('key-rules'), folder, rulesPath) : undefined;
    usedRules.add(rules);
    const keyRules = rules && new Settings(rules.settings);
    importPublisher({ name, group, target: producer.name, settings, producer, keyRules }, draft);
  }
  if (folders.size === 0) for (const file of ofKind('producer')) connect(file);
  for (const file of [...ofKind('producer'), ...ofKind('key-rules')]) {
    if (producers.has(file) || usedRules.has(file)) continue;
    new Settings(file.settings).settle('not-needed', [['*', 'No Publisher that was imported names this file.']]);
  }

  const used = new Set(Object.values(draft.publishers).map(({ schemaRegistry }) => schemaRegistry));
  for (const [file, { schemaRegistry }] of producers) {
    if (!file || (used.has(schemaRegistry) && schemaRegistry)) continue;
    const note = 'A Schema Registry is used only with avroEncodingType=none.';
    new Settings(file.settings).settle('not-needed', [['schema.registry.* basic.auth.*', note]]);
  }
}

function sourceOf(settings: Settings, groups: ImportedGroup[], dbmover: Dbmover): ImportedGroup | undefined {
  const connection = settings.get('Extract.pwxCapiConnectionName')?.value;
  const read = connection && dbmover.instanceRead(connection)?.toLowerCase();
  // A map's schema is a letter, the source type's code, and the instance.
  const inSchema = /^[du](?:10|\w)(.+)$/.exec(
    settings.get('Extract.pwxExtractionMapSchemaName')?.value.toLowerCase() ?? '',
  )?.[1];
  const wanted = read || inSchema;
  if (!wanted) return groups.length === 1 ? groups[0] : undefined;
  return groups.find(({ instance }) => instance.toLowerCase() === wanted);
}

/** The imported file that `path` means. The path itself is never opened: it is of another machine. */
function named(files: SettingsFile[], folder: string, path: string): SettingsFile | undefined {
  const baseName = (text: string) =>
    text
      .split(/[\\/]/)
      .at(-1)!
      .toLowerCase()
      .replace(/\.txt$/, '');
  const matching = files.filter(({ name }) => baseName(name) === baseName(path));
  for (let near = folder; ; near = posix.dirname(near)) {
    const atTop = near === posix.dirname(near);
    const [first, second] = matching.filter(({ name }) => atTop || name.startsWith(`${near}/`));
    if (!second && (first || atTop)) return first;
    if (!second) continue;
    const message = `The Publisher in ${folder} could mean ${first!.name} or ${second.name}.`;
    throw new TailraceError('bad-config', message, "Put its own beside the Publisher's .cfg files.");
  }
}

function sectionsOf({ connections, groups, publishers }: Draft): object {
  const sections = Object.entries({ connections, groups, publishers });
  return Object.fromEntries(
    sections.filter(([key, section]) => key === 'connections' || Object.keys(section).length > 0),
  );
}

function variablesOf(draft: Draft): [string, string][] {
  const text = JSON.stringify(sectionsOf(draft));
  return [...draft.variables].filter(([name]) => text.includes(`\${${name}}`));
}

function yamlOf(draft: Draft): string {
  const document = new Document(sectionsOf(draft), { aliasDuplicateObjects: false });
  const variables = variablesOf(draft).map(([name, meaning]) => `  ${name}: ${meaning}`);
  const lines = [
    'Imported from PowerExchange.',
    ...(variables.length > 0 ? ['Set these in the environment, or write their values in:', ...variables] : []),
    ...[...draft.tasks].map((task) => `To do: ${task}`),
  ];
  document.commentBefore = lines.map((line) => ` ${line}`).join('\n');
  return document.toString({ lineWidth: 0 });
}
