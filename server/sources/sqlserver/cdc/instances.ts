import type { TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import {
  literal,
  readColumns,
  selectLsn,
  type SqlServerColumn,
  type SqlServerTable,
} from '@/server/databases/sqlserver/catalog';
import type { Sessions } from '@/server/sources/driver/session';

/** A change table. A table has one, or two while it moves to new columns. */
export interface Instance {
  name: string;
  changeTableId: number;
  sourceId: number;
  /** It holds every change from here on. Clean-up raises this first, and deletes afterwards. */
  low: Position | null;
  allowsSwitch: boolean;
  /** Changes when the table or the change table is altered. */
  version: string;
  sourceSchema: string | null;
  sourceName: string | null;
}

export interface CapturedColumn extends SqlServerColumn {
  /** Its place in the update mask, from 1. */
  ordinal: number;
  /** An update's old row has it only if it changed. */
  oldIfChanged: boolean;
}

export interface InstanceColumns {
  /** The ids of the source columns that it was created with. */
  ids: number[];
  /** Those that the table still has. Computed ones are left out, since a change table holds NULL for them. */
  columns: CapturedColumn[];
  hasCommandId: boolean;
}

/** Oldest first. */
export function readInstances(sessions: Sessions): Promise<Instance[]> {
  return sessions.query<Instance>(`
    SELECT i.capture_instance AS [name], i.object_id AS [changeTableId], i.source_object_id AS [sourceId],
           ${selectLsn('i.start_lsn')} AS [low], i.partition_switch AS [allowsSwitch],
           CONCAT(CONVERT(char(23), s.modify_date, 121), CONVERT(char(23), c.modify_date, 121)) AS [version],
           SCHEMA_NAME(s.schema_id) AS [sourceSchema], s.name AS [sourceName]
    FROM cdc.change_tables i
    LEFT JOIN sys.objects s ON s.object_id = i.source_object_id LEFT JOIN sys.objects c ON c.object_id = i.object_id
    ORDER BY i.create_date, i.object_id`);
}

export async function readInstanceColumns(
  sessions: Sessions,
  table: SqlServerTable,
  { changeTableId }: Instance,
): Promise<InstanceColumns> {
  const captured = await sessions.query<{ id: number; name: string; ordinal: number }>(
    `SELECT column_id AS [id], column_name AS [name], column_ordinal AS [ordinal] FROM cdc.captured_columns
     WHERE object_id = @id ORDER BY column_id`,
    { id: changeTableId },
  );
  const stored = (await readColumns(sessions, changeTableId)).columns;
  const columns = captured.flatMap(({ id, name, ordinal }): CapturedColumn[] => {
    const source = table.columns.find((column) => column.id === id);
    const copy = stored.find((column) => column.name === name);
    if (!source || !copy || source.computed) return [];
    // The type is the change table's, which follows the table's with a delay.
    const { nullable, foreignCodePage } = source;
    const lacksOldValue = /^(n?text|image)$/.test(copy.typeName);
    return [
      {
        ...(source.fetch ? copy : source),
        id,
        nullable,
        foreignCodePage,
        ordinal,
        lacksOldValue,
        oldIfChanged: copy.bytes < 0,
      },
    ];
  });
  return {
    ids: captured.map(({ id }) => id),
    columns,
    hasCommandId: stored.some(({ name }) => name === '__$command_id'),
  };
}

export function enableSql({ schema, name }: TableName, instance?: string): string {
  const named = instance === undefined ? '' : `, @capture_instance = ${literal(instance)}`;
  return `EXEC sys.sp_cdc_enable_table @source_schema = ${literal(schema)}, @source_name = ${literal(name)}, @role_name = NULL, @allow_partition_switch = 0${named};`;
}

export function recaptureFix(table: TableName, { name }: Instance): string {
  return `Create a second capture instance, run \`tailrace apply\`, and later disable ${name}: ${enableSql(table, `${name}_2`)}`;
}
