import type { ColumnType } from '@/server/changes/column-type';
import type { PostgresSession } from './session';

export interface TypeReference {
  typeOid: number;
  modifier: number;
}

export interface ResolvedType {
  type: ColumnType;
  nativeType: string;
  /** Without domains or a length, since an explicit cast to either would cut a value short without an error. */
  castType: string;
}

/** What `nativeType` is for a type that was dropped before its rows were read. */
export const DROPPED_TYPE = '???';

interface TypeRow {
  nativeType: string;
  castType: string;
  builtIn: string | null;
  modifier: number;
  isArray: boolean;
}

// Walks down from each type through domains and array elements to a base type.
const RESOLVE_TYPES = `
  WITH RECURSIVE walk AS (
    SELECT ordinal, oid, modifier, format_type(oid, modifier) AS native, NULL::oid AS array_oid, 0 AS depth
    FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY asked(oid, modifier, ordinal)
    UNION ALL
    SELECT ordinal, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
           CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE modifier END, native,
           CASE t.typtype WHEN 'd' THEN array_oid ELSE coalesce(array_oid, t.oid) END, depth + 1
    FROM walk JOIN pg_type t USING (oid)
    WHERE t.typtype = 'd' OR EXISTS (SELECT FROM pg_type element WHERE element.oid = t.typelem AND element.typarray = t.oid)
  )
  SELECT DISTINCT ON (ordinal) native AS "nativeType", format_type(coalesce(array_oid, oid), -1) AS "castType", modifier,
         array_oid IS NOT NULL AS "isArray",
         (SELECT typname FROM pg_type t WHERE t.oid = walk.oid AND typnamespace = 'pg_catalog'::regnamespace) AS "builtIn"
  FROM walk ORDER BY ordinal, depth DESC`;

/** Resolves many columns' types in one query. */
export async function resolveTypes(
  session: PostgresSession,
  references: TypeReference[],
): Promise<(reference: TypeReference) => ResolvedType> {
  const keyOf = ({ typeOid, modifier }: TypeReference) => `${typeOid} ${modifier}`;
  const distinct = [...new Map(references.map((reference) => [keyOf(reference), reference])).values()];
  const rows = await session.query<TypeRow>(RESOLVE_TYPES, [
    distinct.map(({ typeOid }) => typeOid),
    distinct.map(({ modifier }) => modifier),
  ]);
  const resolved = new Map(
    rows.map(({ nativeType, castType, builtIn, modifier, isArray }, at): [string, ResolvedType] => {
      const element = columnTypeOf(builtIn, modifier);
      return [keyOf(distinct[at]!), { nativeType, castType, type: isArray ? { kind: 'array', element } : element }];
    }),
  );
  return (reference) => resolved.get(keyOf(reference))!;
}

const VARLENA_HEADER_BYTES = 4;

function columnTypeOf(builtIn: string | null, modifier: number): ColumnType {
  const precision = modifier < 0 ? 6 : modifier;
  const packed = modifier - VARLENA_HEADER_BYTES;
  switch (builtIn) {
    case 'bool':
      return { kind: 'boolean' };
    case 'int2':
      return { kind: 'integer', bits: 16 };
    case 'int4':
      return { kind: 'integer', bits: 32 };
    case 'int8':
      return { kind: 'integer', bits: 64 };
    case 'float4':
      return { kind: 'float', bits: 32 };
    case 'float8':
      return { kind: 'float', bits: 64 };
    case 'numeric':
      // The scale is a signed 11-bit number.
      return { kind: 'decimal', ...(modifier >= 0 && { precision: packed >> 16, scale: (packed << 21) >> 21 }) };
    case 'text':
    case 'varchar':
      return { kind: 'text', ...(modifier >= 0 && { length: packed }) };
    case 'bpchar':
      return { kind: 'text', ...(modifier >= 0 && { length: packed }), padded: true };
    case 'bytea':
      return { kind: 'binary' };
    case 'bit':
    case 'varbit':
      return { kind: 'bits', ...(modifier >= 0 && { length: modifier }), varying: builtIn === 'varbit' };
    case 'time':
    case 'timetz':
      return { kind: 'time', precision, zone: builtIn === 'timetz' };
    case 'timestamp':
    case 'timestamptz':
      return { kind: 'timestamp', precision, zone: builtIn === 'timestamptz' };
    case 'json':
    case 'jsonb':
      return { kind: 'json' };
    case 'date':
    case 'interval':
    case 'uuid':
      return { kind: builtIn };
    default:
      return { kind: 'other' };
  }
}
