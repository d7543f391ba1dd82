import { deliveredName, qualifiedName, type TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { selectTables } from '@/server/control/applications';
import type { CurrentRegistration } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import { compileMapping, keepsPast, mappingFingerprint, type TableMapping } from '@/server/mapping/extraction-map';
import { WHOLE_ROWS_FIX } from '@/server/mapping/inputs';
import { lackKey } from '@/server/mapping/masks';
import { compileDelivery } from '@/server/pipeline/delivery';
import { type ApplicationConfig, registrationConfig, type RegistrationConfig } from '@/server/schemas/config';
import { isPattern, TableIndex } from '@/server/schemas/table-pattern';

export type MappedRegistration = Pick<
  CurrentRegistration,
  'schema' | 'name' | 'status' | 'condense' | 'maps' | 'shape' | 'columns'
>;
type Mapped = TableMapping & { shape: TableShape };

/** The tables that these applications import from the database, as entries of their group. */
export function importedTables(applications: { config: ApplicationConfig }[]): RegistrationConfig[] {
  return applications
    .flatMap(({ config }) => config.tables)
    .flatMap(({ name, register, replicaIdentity }) =>
      register ? registrationConfig.parse({ name, replicaIdentity }) : [],
    );
}

export function mappingsOf(config: ApplicationConfig, registrations: MappedRegistration[]): Mapped[] {
  return selectTables(config, registrations).selected.map(({ registration: { shape, columns }, map }) => ({
    shape,
    columns,
    map,
  }));
}

/** Compiles each table's mapping, and returns the shapes that the target gets. */
export function checkMappings(config: ApplicationConfig, registrations: MappedRegistration[]): TableShape[] {
  requireEntriesUsed(config, registrations);
  const shapes = mappingsOf(config, registrations).map(
    (mapping) => compileDelivery(mapping.shape, mapping, config).shape,
  );
  const taken = new Map<string, TableShape>();
  for (const shape of shapes) {
    const name = qualifiedName(deliveredName(shape));
    const other = taken.get(name);
    if (other) {
      const message = `${qualifiedName(other)} and ${qualifiedName(shape)} would both be delivered as ${name}.`;
      throw new TailraceError('bad-config', message, 'Give each its own `targetName`.');
    }
    taken.set(name, shape);
  }
  return shapes;
}

/** An entry that nothing uses would let through what its masks and its filter are there to hold back. */
function requireEntriesUsed(
  { tables, exclude, maskKey }: ApplicationConfig,
  registrations: MappedRegistration[],
): void {
  const index = new TableIndex(registrations);
  const { chosen } = index.select(tables, exclude);
  const used = new Set(chosen.values());
  for (const entry of tables) {
    const { name, filter, columns, style, targetName } = entry;
    if (entry.replicaIdentity && !entry.register)
      throw new TailraceError(
        'bad-config',
        `${name} has \`replicaIdentity\` without \`register\`.`,
        'Set it in the group.',
      );
    if (maskKey === undefined && Object.values(columns ?? {}).some(({ mask }) => mask === 'hash')) lackKey();
    const takenBy = index.find(name).flatMap((table) => chosen.get(table) ?? []);
    const earlier = takenBy.find((other) => isPattern(other.name));
    if (used.has(entry) || !earlier || (filter ?? columns ?? style ?? targetName) === undefined) continue;
    throw new TailraceError(
      'bad-config',
      `The mapping of ${name} would apply to no table, because ${earlier.name} takes them first.`,
      'List the narrower pattern before the wider one.',
    );
  }
}

/** What a person should know before going from the mappings `before` to those `after`. */
export function mappingWarnings(before: Mapped[], after: Mapped[], loads: boolean): Check[] {
  const earlier = new Map(before.map((mapping) => [qualifiedName(mapping.shape), mapping]));
  return after.flatMap((mapping) => {
    const table = qualifiedName(mapping.shape);
    const warnings: Check[] = [];
    const { doubtful } = compileMapping(mapping.shape, mapping);
    if (doubtful !== undefined) {
      const message = `An update that changes a key of ${table} may leave out ${doubtful}, and would then stop delivery.`;
      warnings.push({ name: 'mapping-images', result: 'warning', message, fix: WHOLE_ROWS_FIX });
    }
    const old = earlier.get(table);
    const samePlace = old?.map.transform?.targetName === mapping.map.transform?.targetName;
    if (old && samePlace && mappingFingerprint(old) !== mappingFingerprint(mapping)) {
      const outcome = !loads
        ? 'What was delivered stays as it was.'
        : keepsPast(old)
          ? 'In a database, delivery stops until you reload the table, which discards its past rows, or give it another `targetName`.'
          : 'The table is loaded again.';
      warnings.push({
        name: 'mapping-changed',
        result: 'warning',
        message: `The mapping of ${table} changes. ${outcome}`,
      });
    }
    return warnings;
  });
}
