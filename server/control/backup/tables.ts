import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '@/server/control/home';
import { DbNull, type MetadataTransaction } from '@/server/control/metadata';

export type Row = Record<string, unknown>;

/** One of the metadata's tables, as prisma/schema.prisma describes it, so that a new one is backed up too. */
export interface Table {
  name: string;
  /** By field, its Prisma type, with the ? of an optional one. */
  types: Record<string, string>;
  key: string[];
  /** The field that a sequence fills. */
  serial?: string;
}

interface Delegate {
  findMany(query: object): Promise<Row[]>;
  createMany(query: { data: Row[] }): Promise<unknown>;
  deleteMany(): Promise<unknown>;
}

export function delegateOf(database: MetadataTransaction, { name }: Table): Delegate {
  return (database as unknown as Record<string, Delegate>)[name.replace(/^./, (first) => first.toLowerCase())]!;
}

/** Each table comes after those that it refers to. */
export function metadataTables(): Table[] {
  const schema = readFileSync(join(packageRoot(), 'prisma', 'schema.prisma'), 'utf8').replace(/\/\/.*/g, '');
  const models = new Map([...schema.matchAll(/^model (\w+) \{([^]*?)^\}/gm)].map(([, name, body]) => [name!, body!]));
  const tables = new Map<string, Table>();
  const add = (name: string) => {
    if (tables.has(name)) return;
    const body = models.get(name)!;
    for (const [, parent] of body.matchAll(/^ *\w+ +(\w+).*@relation\(.*fields:/gm)) if (parent !== name) add(parent!);
    const fields = [...body.matchAll(/^ *(\w+) +(\w+\??)/gm)].map(([, field, type]) => [field!, type!] as const);
    tables.set(name, {
      name,
      types: Object.fromEntries(fields),
      key: (/@@id\(\[(.*?)\]/.exec(body) ?? /^ *(\w+) .*@id\b/m.exec(body))![1]!.split(/, */),
      serial: /^ *(\w+) .*autoincrement\(\)/m.exec(body)?.[1],
    });
  };
  for (const name of models.keys()) add(name);
  return [...tables.values()];
}

export function toStored(row: Row): Row {
  const text = (value: unknown) =>
    typeof value === 'bigint'
      ? String(value)
      : value instanceof Uint8Array
        ? Buffer.from(value).toString('base64')
        : value;
  return Object.fromEntries(Object.entries(row).map(([field, value]) => [field, text(value)]));
}

export function fromStored({ types }: Table, row: Row): Row {
  const typed = (type: string, value: unknown) => {
    if (value === null) return type === 'Json?' ? DbNull : null;
    if (type.startsWith('BigInt')) return BigInt(value as string);
    return type.startsWith('Bytes') ? Buffer.from(value as string, 'base64') : value;
  };
  return Object.fromEntries(Object.entries(row).map(([field, value]) => [field, typed(types[field]!, value)]));
}
