import { setImmediate as tick } from 'node:timers/promises';
import { expect } from 'vitest';
import { type SourceAdapter, TestCapture } from '../contract-adapter';
import type { ModelColumn } from './server';
import { type Site, usualColumns } from './sites';

/** The contract suite's view of a model. Each test gets the next seed. */
export function modelAdapter<Made extends Site>(
  create: (seed: number) => Made,
  ddl?: (site: Made, step) => void,
): SourceAdapter {
  let seed = 0;
  return {
    lacks: ddl ? [] : ['truncate', 'add-column'],
    async createDatabase() {
      const site = create(++seed);
      return {
        url: site.url,
        schema: site.schema,
        open: (spec) => site.open(spec),
        createTable: async (name) => site.createTable(name, usualColumns(site)),
        async connect() {
          const run = site.model.application();
          return async (step) => {
            await tick();
            return step.op === 'truncate' || step.op === 'add-column' ? ddl!(site, step) : run(step);
          };
        },
        loseLog: async () => site.loseLog(),
        dropConnections: async () => site.model.dropConnections(),
      };
    },
  };
}

/** A group with one table, `t`, which is not registered yet. */
export async function prepare<Made extends Site>(
  site: Made,
  columns: ModelColumn[] = usualColumns(site),
  key?: string[],
) {
  site.createTable('t', columns, key);
  const capture = await TestCapture.open(site);
  const t = { schema: site.schema, name: 't' };
  const faults = async (selection = {}) =>
    (await capture.source.check([{ ...t, ...selection }], 1)).filter(({ result }) => result !== 'passed');
  return { site, model: site.model as Made['model'], capture, source: capture.source, t, faults };
}

export async function captured<Made extends Site>(site: Made, columns?: ModelColumn[], key?: string[]) {
  const prepared = await prepare(site, columns, key);
  await prepared.capture.register([prepared.t]);
  return prepared;
}

export const row = (id: number, name: string | null = `row ${id}`) => ({ id: `${id}`, name, amount: '1.50' });
export const insert = (...rows) => ({ op: 'insert' as const, table: 't', rows });
export const update = (id: number, set) => ({ op: 'update' as const, table: 't', id, set });
export const remove = (id: number) => ({ op: 'delete' as const, table: 't', id });
export const [begin, commit] = [{ op: 'begin' }, { op: 'commit' }] as const;
export const range = (count: number, start = 1) => Array.from({ length: count }, (_, at) => start + at);
export const stopped = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

/** Matches a check whose message and fix together hold `text`. */
export const failure = (name: string, text: RegExp, result = 'failed') =>
  expect.toSatisfy(
    (found) => found.name === name && found.result === result && text.test(`${found.message} ${found.fix}`),
  );
