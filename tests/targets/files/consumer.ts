import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import avro from 'avsc';
import { expect } from 'vitest';
import type { PlainChange } from '@/tests/support/blocks';

/** A row by field name. An absent field is left out. */
export type FileRow = Record<string, string | null>;

const OPERATIONS = { I: 'insert', U: 'update', D: 'delete', T: 'truncate' } as const;
const BEFORE = 'DTL__BI_';

/** As most CSV readers do, it cannot tell a bare empty field from a quoted one. */
function parseCsv(text: string): string[][] {
  const lines: string[][] = [[]];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^",\n]*))([,\n])/gy)) {
    lines.at(-1)!.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === '\n') lines.push([]);
  }
  return lines.slice(0, -1);
}

function readCsv(path: string): FileRow[] {
  const [names, ...lines] = parseCsv(readFileSync(path, 'utf8'));
  return lines.map((values) => {
    expect(values).toHaveLength(names.length);
    const states = values.pop()!.padStart(values.length, 'V');
    return Object.fromEntries(
      values.flatMap((value, at) => (states[at] === 'A' ? [] : [[names[at], states[at] === 'N' ? null : value]])),
    );
  });
}

const exactLong = avro.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer: (value) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: String,
  isValid: (value) => typeof value === 'bigint',
  compare: (a, b) => Math.sign(Number(a - b)),
});

/** With an independent decoder. */
export function readAvroRecords(path: string) {
  const parseHook = (schema) => avro.Type.forSchema(schema, { registry: { long: exactLong }, wrapUnions: 'never' });
  return avro.createFileDecoder(path, { parseHook }).toArray();
}

async function readAvro(path: string): Promise<FileRow[]> {
  return (await readAvroRecords(path)).map((record) => {
    const row: FileRow = { DTL__CAPXACTION: record.DTL__CAPXACTION };
    row.DTL__CAPXRESTART1 = record.DTL__CAPXRESTART1.toString('hex').toUpperCase();
    for (const [name, value] of Object.entries(record)) {
      if (record[`${name}_Present`]) row[name.replace(/(.*)_BeforeImage$/, `${BEFORE}$1`)] = value?.toString() ?? null;
    }
    return row;
  });
}

export async function readRows(path: string): Promise<FileRow[]> {
  if (path.endsWith('.avro')) return readAvro(path);
  if (path.endsWith('.csv')) return readCsv(path);
  return readFileSync(path, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export function changeOf(table: string, fields: FileRow): PlainChange {
  const op = OPERATIONS[fields.DTL__CAPXACTION!];
  const entries = Object.entries(fields);
  const row = Object.fromEntries(entries.filter(([name]) => !name.startsWith('DTL__')));
  const old = entries
    .filter(([name]) => name.startsWith(BEFORE))
    .map(([name, value]) => [name.slice(BEFORE.length), value]);
  if (op === 'truncate') return { table, op };
  if (op === 'delete') return { table, op, before: row };
  return { table, op, after: row, ...(old.length > 0 && { before: Object.fromEntries(old) }) };
}

const sha256 = (path: string) => createHash('sha256').update(readFileSync(path)).digest('hex');

/** Takes whatever has appeared in an application's folder, and removes it with the folders that held it. */
export class Consumer {
  readonly files = new Map<string, { sha256: string; rows: FileRow[] }>();
  readonly manifests = [];
  #previous = null;

  constructor(readonly folder: string) {}

  async take(): Promise<this> {
    const folders = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => !name.startsWith('.')) : [];
    for (const folder of folders.sort((a, b) => Number(a === '_manifests') - Number(b === '_manifests'))) {
      for (const name of readdirSync(join(this.folder, folder)).sort()) {
        await (folder === '_manifests' ? this.#takeManifest(`${folder}/${name}`) : this.#takeFile(`${folder}/${name}`));
      }
      rmSync(join(this.folder, folder), { recursive: true });
    }
    return this;
  }

  rowsOf(table: string): FileRow[] {
    return [...this.files].flatMap(([path, { rows }]) => (path.startsWith(`public.${table}/`) ? rows : []));
  }

  changesOf(table: string): PlainChange[] {
    return this.rowsOf(table).map((row) => changeOf(table, row));
  }

  /** The manifests list each file that was taken, once. */
  expectAllListed(): void {
    const listed = this.manifests.flatMap(({ files }) => files.map(({ path }) => path));
    expect(listed.sort()).toEqual([...this.files.keys()].sort());
  }

  async #takeFile(path: string): Promise<void> {
    expect(this.files.has(path), `${path} appears again`).toBe(false);
    this.files.set(path, { sha256: sha256(join(this.folder, path)), rows: await readRows(join(this.folder, path)) });
  }

  #takeManifest(path: string): void {
    const manifest = JSON.parse(readFileSync(join(this.folder, path), 'utf8'));
    expect(manifest.previous).toEqual(this.#previous);
    expect(manifest.afterToken).toBe(this.manifests.at(-1)?.throughToken ?? null);
    for (const entry of manifest.files) {
      const { sha256, rows } = this.files.get(entry.path)!;
      const [firstToken, lastToken] = [rows[0], rows.at(-1)!].map((row) => row.DTL__CAPXRESTART1);
      expect(entry).toMatchObject({ sha256, rows: rows.length, firstToken, lastToken });
    }
    this.#previous = { path, sha256: sha256(join(this.folder, path)) };
    this.manifests.push(manifest);
  }
}
