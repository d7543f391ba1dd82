import * as z from 'zod';
import type { Actor } from '@/server/control/actor';
import { operation, paging, text } from '@/server/control/api/operation';
import { applyConfig, type ApplyOptions } from '@/server/control/config/apply';
import { type ConfigDocument, readConfig } from '@/server/control/config/document';
import { type ExportedConfig, exportConfig, toYaml } from '@/server/control/config/export';
import { planConfig } from '@/server/control/config/plan';
import { removeApplication, removeConnection, removeGroup } from '@/server/control/config/remove';
import { withLock } from '@/server/control/workers/lease';
import { listDefinitions } from '@/server/control/api/definition-lists';
import { pageOf } from '@/server/control/views/paging';

const keys = z.record(z.string(), z.unknown());
const force = z.boolean().default(false).describe('Remove it even if its source or target cannot be cleaned up');
const prune = z
  .union([z.boolean(), z.literal('tables')])
  .default(false)
  .describe('Remove what the config lacks: everywhere, or only "tables" of the groups in it');
const change = {
  config: z.union([keys, z.string()]).describe('A tailrace.yaml or part of one, as an object or as YAML text'),
  prune,
  coldStart: text.optional().describe('A group whose position and log files are to be discarded'),
};

function documentOf(config: object | string): ConfigDocument {
  return typeof config === 'string' ? readConfig(config, null) : { values: config };
}

async function apply(actor: Actor, config: object | string, options: ApplyOptions = {}) {
  const warnings: string[] = [];
  const plan = await applyConfig(actor, documentOf(config), { ...options, warn: (line) => warnings.push(line) });
  return { ...plan, warnings };
}

/** The four operations on one section of the config. Its `noun` takes "a" unless it starts with a vowel. */
function sectionOperations<Section extends keyof ExportedConfig>(
  section: Section,
  noun: string,
  remove: typeof removeGroup,
) {
  const one = `${/^[aeiou]/.test(noun) ? 'an' : 'a'} ${noun}`;
  const find = async (actor: Actor, name: string) => {
    const defined: Record<string, object> = (await exportConfig(actor))[section] ?? {};
    return Object.hasOwn(defined, name) ? { name, config: defined[name]! } : null;
  };
  return {
    ...under(
      `GET /${section}`,
      operation({
        summary: `List ${section}`,
        role: 'viewer',
        input: paging,
        run: async (actor, { page }) => pageOf(await listDefinitions(actor, section), page),
      }),
    ),
    ...under(
      `GET /${section}/{name}`,
      operation({
        summary: `The config of ${one}, with secrets as \${NAME}`,
        role: 'dba',
        input: { name: text },
        run: (actor, { name }) => find(actor, name),
      }),
    ),
    ...under(
      `PUT /${section}/{name}`,
      operation({
        summary: `Create or replace ${one}`,
        role: 'dba',
        input: {
          name: text,
          config: keys.describe(`Its keys, as under "${section}" in tailrace.yaml`),
          pruneTables: z
            .boolean()
            .default(false)
            .describe('For a group: end the registrations that it no longer lists'),
        },
        run: (actor, { name, config, pruneTables }) =>
          apply(actor, { [section]: { [name]: config } }, { prune: pruneTables && 'tables' }),
      }),
    ),
    ...under(
      `DELETE /${section}/{name}`,
      operation({
        summary: `Remove ${one}`,
        role: 'dba',
        input: { name: text, force },
        async run(actor, { name, force }) {
          if (!(await find(actor, name))) return null;
          const warnings: string[] = [];
          const warn = (line: string) => warnings.push(line);
          await withLock(
            'config',
            () => undefined,
            () => remove(actor, name, { force, warn }),
          );
          return { warnings };
        },
      }),
    ),
  };
}

/** A computed key would lose the route's literal type. */
function under<const Route extends string, Value>(route: Route, value: Value) {
  return { [route]: value } as Record<Route, Value>;
}

export const configOperations = {
  'GET /config': operation({
    summary: 'Export the stored config, with secrets as ${NAME}',
    role: 'dba',
    async run(actor) {
      const config = await exportConfig(actor);
      return { config, yaml: toYaml(config) };
    },
  }),
  'POST /config/plan': operation({
    summary: 'Check a config against its sources and targets, and show what applying it would change',
    role: 'dba',
    input: change,
    run: (actor, { config, ...options }) => planConfig(actor, documentOf(config), options),
  }),
  'POST /config/apply': operation({
    summary: 'Check a config, store it and fix the capture point',
    role: 'dba',
    input: { ...change, force },
    run: (actor, { config, ...options }) => apply(actor, config, options),
  }),
  ...sectionOperations('connections', 'connection', removeConnection),
  ...sectionOperations('groups', 'group', removeGroup),
  ...sectionOperations('extractions', 'extraction', removeApplication),
  ...sectionOperations('publishers', 'publisher', removeApplication),
};
