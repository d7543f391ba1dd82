import * as z from 'zod';
import { capitalize } from '@/components/format';
import { applicationConfig, groupConfig } from '@/server/schemas/config';
import { CONNECTION_KINDS } from '@/server/schemas/connection-kind';

/** One key of a config, as a form shows it. Whatever has no control of its own is typed as YAML. */
export interface FieldSpec {
  key: string;
  label: string;
  hint?: string;
  type: 'text' | 'password' | 'number' | 'choice' | 'group' | 'yaml';
  options?: (string | number | boolean)[];
  fallback?: unknown;
  fields?: FieldSpec[];
}

/** For keys whose schema says nothing of them. */
const HINTS: Record<string, string> = {
  mode: 'Batch runs only when asked. The others follow every commit.',
  initialLoad: 'Copies the rows that exist today before it delivers changes.',
  overwrite: 'Lets a load replace rows that it did not write.',
  publication: 'PostgreSQL: a DBA’s publication to use, in place of one that Tailrace makes.',
  images: 'Whether updates are logged with their old rows too.',
  maskKey: 'The secret behind columns that a mapping hashes. Changing it changes every hash.',
  topic: 'May hold {group}, {schema} and {table}.',
};

const WORDS: Record<string, string> = { uow: 'UOW', uows: 'UOWs', ms: '(ms)', nul: 'NUL', url: 'URL' };

function labelOf(key: string): string {
  const words = key.split(/(?=[A-Z])/).map((word) => word.toLowerCase());
  return capitalize(words.map((word) => WORDS[word] ?? word).join(' '));
}

function specOf(key: string, schema: z.core.JSONSchema.JSONSchema): FieldSpec {
  const common = { key, label: labelOf(key), hint: schema.description ?? HINTS[key], fallback: schema.default };
  if (schema.type === 'boolean') return { ...common, type: 'choice', options: [true, false] };
  if (schema.enum) return { ...common, type: 'choice', options: schema.enum.filter((value) => value !== null) };
  if (schema.type === 'number' || schema.type === 'integer') return { ...common, type: 'number' };
  if (schema.type === 'string')
    return { ...common, type: /^(password|maskKey|secret)/.test(key) ? 'password' : 'text' };
  return schema.properties ? { ...common, type: 'group', fields: specsOf(schema) } : { ...common, type: 'yaml' };
}

function specsOf({ properties = {} }: z.core.JSONSchema.JSONSchema): FieldSpec[] {
  return Object.entries(properties).flatMap(([key, schema]) => (typeof schema === 'object' ? specOf(key, schema) : []));
}

function fieldsOf(schema: z.ZodType, except: string[]): FieldSpec[] {
  return specsOf(z.toJSONSchema(schema, { unrepresentable: 'any' })).filter(({ key }) => !except.includes(key));
}

// The editors have controls of their own for the keys that are left out.
export const groupFields = fieldsOf(groupConfig, ['connection', 'tables', 'exclude']);

/** By the target's kind of connection. */
export const applicationFields: Record<string, FieldSpec[]> = Object.fromEntries(
  CONNECTION_KINDS.map((kind) => [kind, fieldsOf(applicationConfig(kind), ['group', 'target', 'tables', 'exclude'])]),
);
