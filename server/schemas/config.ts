import * as z from 'zod';
import { alertsConfig } from './alerts';
import { choice, flag, list, name, named, tablePattern } from './common';
import { CONNECTION_KINDS, type ConnectionKind, connectionKind, isSqlTarget } from './connection-kind';
import { extractionMap } from './extraction-map';
import { fileOptions } from './file-options';
import { kafkaOptions } from './kafka-options';
import { logSettings } from './log-settings';
import { mappingConfig, maskKey } from './mapping';
import { runSettings } from './run-settings';
import { schemaPolicy } from './schema-changes';
import { sqlOptions } from './sql-options';
import { workflowConfig } from './workflow';

/** An entry that may be written as its table name alone. */
function tableEntry<Shape extends z.ZodRawShape>(settings: Shape) {
  const entry = z.strictObject({ name: tablePattern, ...settings });
  return z.preprocess((value) => (typeof value === 'string' ? { name: value } : value), entry);
}

export const connectionConfig = z.strictObject({
  url: z
    .string()
    .trim()
    .refine(connectionKind, `A URL starts with ${CONNECTION_KINDS.map((kind) => `${kind}://`).join(' or ')}`),
});

export const registrationConfig = tableEntry({
  columns: list(z.string().min(1)).optional(),
  replicaIdentity: choice('full').optional(),
  status: choice('active', 'inactive').default('active'),
  condense: choice('part', 'none', 'full').default('part'),
  maps: named(extractionMap).default({}),
});
export type RegistrationConfig = z.output<typeof registrationConfig>;

export const groupConfig = z.strictObject({
  connection: name,
  tables: list(registrationConfig),
  exclude: list(tablePattern).default([]),
  publication: z.string().min(1).optional(),
  images: choice('both', 'after').default('both'),
  mode: choice('continuous', 'batch').default('continuous'),
  host: name.optional().describe('With many hosts, the one that runs its Logger.'),
  ...logSettings.shape,
});
export type GroupConfig = z.output<typeof groupConfig>;

const applicationKeys = {
  group: name,
  target: name,
  tables: list(tableEntry(mappingConfig.shape)).prefault(['*']),
  exclude: list(tablePattern).default([]),
  overwrite: flag.default(false),
  schemaChanges: schemaPolicy,
  maskKey: maskKey.optional(),
  host: name.optional().describe('With many hosts, the one that runs it.'),
  ...runSettings.shape,
};
const extractionKeys = {
  ...applicationKeys,
  mode: choice('continuous', 'batch', 'real-time').default('continuous'),
  initialLoad: flag.default(true),
};
const publisherKeys = {
  ...applicationKeys,
  mode: choice('continuous', 'batch').default('continuous'),
  initialLoad: flag.default(false),
};

/** With the keys of its kind of target beside these. */
export type ApplicationConfig = z.output<z.ZodObject<typeof extractionKeys>>;
export type ApplicationKind = 'extraction' | 'publisher';
export const SECTIONS = { extraction: 'extractions', publisher: 'publishers' } as const;

export function applicationKindFor(target: ConnectionKind): ApplicationKind {
  return target === 'kafka' ? 'publisher' : 'extraction';
}

const withKeys = (options: z.ZodObject, keys: z.ZodRawShape) =>
  options.safeExtend(keys) as unknown as z.ZodType<ApplicationConfig>;
const sqlExtraction = withKeys(sqlOptions, extractionKeys);
const fileExtraction = withKeys(fileOptions, extractionKeys);
const publisher = withKeys(kafkaOptions, publisherKeys);

/** Which keys an application has depends on its target. */
export function applicationConfig(target: ConnectionKind): z.ZodType<ApplicationConfig> {
  return isSqlTarget(target) ? sqlExtraction : target === 'file' ? fileExtraction : publisher;
}

/** The keys that only the target reads. */
export function targetOptionsOf(config: ApplicationConfig): object {
  return Object.fromEntries(Object.entries(config).filter(([key]) => !Object.hasOwn(extractionKeys, key)));
}

/** The dotted paths of keys that hold a secret. These are stored encrypted, and exported as `${NAME}`. */
export const groupSecretPaths: readonly string[] = ['encryption.password', 'archive.secretAccessKey'];
export const applicationSecretPaths: readonly string[] = ['schemaRegistry', 'maskKey'];

const application = z.looseObject({ target: name });

/** tailrace.yaml. Applications are checked further once their targets are known. */
export const configFile = z.strictObject({
  connections: named(connectionConfig).default({}),
  groups: named(groupConfig).default({}),
  extractions: named(application).default({}),
  publishers: named(application).default({}),
  workflows: named(workflowConfig).default({}),
  alerts: alertsConfig.optional(),
});
