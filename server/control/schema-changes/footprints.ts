import { isDeepStrictEqual } from 'node:util';
import type { Unlogged } from '@/server/changes/notice';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { metadata, toJson } from '@/server/control/metadata';
import {
  type CurrentRegistration,
  currentRegistrations,
  recordVersion,
  sameShape,
  type StoredFootprint,
} from '@/server/control/registrations';
import type { Source } from '@/server/sources/source';
import { type Finding, recordFindings } from './record';

/** A registered table as the source's catalogue shows it now. */
export interface Sighting {
  table: CurrentRegistration;
  shape: TableShape;
  marks?: object;
  unlogged: Unlogged[];
}

/** Setting thousands of footprints takes longer than Prisma allows by default. */
const LONG = { timeout: 120_000 };

const describe = (source: Source, tables: CurrentRegistration[]) =>
  source.describe(tables.map(({ schema, name, columns }) => ({ schema, name, columns })));

/** A footprint holds for one choice of columns. */
const footprintOf = ({ footprint, columns }: CurrentRegistration) =>
  isDeepStrictEqual(footprint?.columns, columns) ? footprint : undefined;

/** Those of the tables, which must exist, that are not as they were last seen. */
export async function survey(source: Source, tables: CurrentRegistration[]): Promise<Sighting[]> {
  if (tables.length === 0) return [];
  const shapes = await describe(source, tables);
  const prints = await source.footprints?.(
    tables.map((table, at) => ({ shape: shapes[at]!, marks: footprintOf(table)?.marks })),
  );
  return tables.flatMap((table, at) => {
    const [shape, print, known] = [shapes[at]!, prints?.[at], footprintOf(table)];
    if (prints && !print) return [];
    if (known && sameShape(known.shape, shape) && isDeepStrictEqual(known.marks, print?.marks)) return [];
    return { table, shape, marks: print?.marks, unlogged: print?.unlogged ?? [] };
  });
}

/** Stores each sighting with what it means for the applications, both or neither. */
export async function storeSightings(
  source: Source,
  groupName: string,
  sighted: Sighting[],
  since?: Position,
): Promise<void> {
  if (sighted.length === 0) return;
  const position = since ?? (await source.currentPosition());
  // A shape holds at that position only if it is the same on both sides of it. Any other waits for the next look.
  const again = since
    ? undefined
    : await describe(
        source,
        sighted.map(({ table }) => table),
      );
  const steady = sighted.filter(({ shape }, at) => !again || sameShape(shape, again[at]!));
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    const findings: Finding[] = [];
    for (const { table, shape, marks, unlogged } of steady) {
      const known = footprintOf(table);
      const reshaped = !known || !sameShape(known.shape, shape);
      const footprint: StoredFootprint = {
        shape,
        marks,
        columns: table.columns,
        position: reshaped ? position : known.position,
      };
      await transaction.registration.updateMany({ where: { id: table.id }, data: { footprint: toJson(footprint) } });
      if (reshaped && (known || !sameShape(table.shape, shape)))
        await recordVersion(transaction, table.id, shape, position);
      if (known && (reshaped || unlogged.length > 0))
        findings.push({ table, before: known.shape, after: shape, unlogged });
    }
    if (findings.length > 0) await recordFindings(transaction, groupName, findings, position);
  }, LONG);
}

/** The first look at tables that `apply` has just described, which must come before any load of them. */
export async function takeFootprints(
  source: Source,
  groupName: string,
  described: string[],
  since: Position,
): Promise<void> {
  const names = new Set(described);
  const unseen = (await currentRegistrations(groupName)).filter(
    (table) => table.status === 'active' && !footprintOf(table) && names.has(qualifiedName(table)),
  );
  await storeSightings(source, groupName, await survey(source, unseen), since);
}
