import type { Column, TableShape } from '@/server/changes/table';
import type { MapConfig } from '@/server/schemas/extraction-map';
import type { Style, TransformConfig } from '@/server/schemas/mapping';
import { parseTablePattern } from '@/server/schemas/table-pattern';
import { ChangeMapper } from './change-mapper';
import { compileFilter } from './filter';
import { generatedColumns, isGenerated } from './generated-columns';
import { Inputs } from './inputs';
import { hides } from './masks';
import { compileOutputs, type Output } from './outputs';
import { type PinnedColumns, pinnedChoice, withPinnedNames } from './pinned-columns';
import { styleColumns, styledShape } from './styles';

export { keepsPast, mappingFingerprint } from './fingerprint';

/** An extraction map, with what one application does after it. It may hold a secret. */
export interface AppliedMap extends MapConfig {
  transform?: TransformConfig & { maskKey?: string };
}

/** How an application sees one table. */
export interface TableMapping {
  /** The registration's chosen columns, if it has chosen any. */
  columns?: string[];
  map: AppliedMap;
  /** The registration's latest version, whose column names the mapping uses. */
  shape?: TableShape;
  /** Set while the application holds or ignores the table's changes of shape. */
  pinned?: PinnedColumns;
}

/** `hidden` names the columns that the mapping masks or drops. A target may have them in clear from before it did. */
export type MappedShape = TableShape & { hidden?: string[] };

export interface CompiledMapping {
  /** It keeps the source table's name. */
  shape: MappedShape;
  /** Whether every row passes with the same bytes. */
  unchanged: boolean;
  /** Undefined if they do. */
  mapper?: ChangeMapper;
  style: Style;
  /** A column that the source may leave out of an update that has to become an insert. That stops delivery. */
  doubtful?: string;
}

/** Checks a mapping against one shape of its table. With `splitsUpdates`, an update becomes a delete and an insert. */
export function compileMapping(source: TableShape, mapping: TableMapping, splitsUpdates = false): CompiledMapping {
  const { map, pinned } = mapping;
  const shape = withPinnedNames(source, pinned);
  const { style = 'mirror', columns = {}, targetName, maskKey, filter: condition } = map.transform ?? {};
  const inputs = new Inputs(
    shape,
    withPinnedNames(mapping.shape ?? source, pinned),
    pinnedChoice(mapping.columns, pinned),
    map,
  );
  const outputs = compileOutputs(inputs, columns, maskKey);
  const filter = condition === undefined ? undefined : compileFilter(condition, inputs);
  const additions = [...generatedColumns(inputs, outputs, map), ...styleColumns(style, shape)];
  const mapped = mappedShape(inputs, outputs, map.drop);
  const all = [...mapped.columns, ...additions.map(({ column }) => column)];
  requireDistinctNames(inputs, outputs, all);
  requireStyleFits(inputs, style, mapped, splitsUpdates);

  const copied =
    outputs.length === shape.columns.length && outputs.every((one, at) => one.copied && one.input!.cell === at);
  const unchanged = copied && additions.length === 0 && !filter && !splitsUpdates;
  const target = targetName === undefined ? undefined : targetOf(shape, targetName);
  const inserts = filter !== undefined || style === 'soft-delete';
  const hidden = Object.entries(columns).flatMap(([name, own]) => (hides(own) && inputs.find(name)?.name) || []);
  return {
    shape: {
      ...styledShape(style, { ...mapped, columns: all, ...(target && { target }) }),
      ...(hidden[0] && { hidden }),
    },
    unchanged,
    mapper: unchanged ? undefined : new ChangeMapper({ inputs, outputs, additions, filter, style, splitsUpdates }),
    style,
    doubtful: inserts
      ? outputs.flatMap(({ reads }) => reads).find((read) => inputs.mayBeAbsent(read))?.name
      : undefined,
  };
}

function mappedShape(inputs: Inputs, outputs: Output[], dropped: string[]): TableShape {
  const { shape } = inputs;
  const placeOf = (cell: number) => outputs.findIndex(({ input }) => input?.cell === cell);
  const lostKey = shape.key.find((cell) => placeOf(cell) < 0);
  if (lostKey !== undefined && !shape.fullImages) {
    const { name } = shape.columns[lostKey]!;
    throw inputs.refusal(`leaves out ${name}, by which changes are matched to rows.`, `Keep ${name}.`);
  }
  if (outputs.length === 0 && shape.columns.length > 0) throw inputs.refusal('leaves no column.', 'Keep at least one.');
  // A key that loses a column is no key.
  const reindex = (key: number[]) => (key.every((cell) => placeOf(cell) >= 0) ? key.map(placeOf) : []);
  // The source's own generated columns are computed in the target, from columns that must be as they were.
  const intact = outputs.filter(({ copied, input, column }) => copied && !input!.holder && input!.name === column.name);
  const computed = intact.length === shape.columns.length ? shape.computed : undefined;
  return {
    ...shape,
    columns: outputs.map(({ column }) => column),
    key: reindex(shape.key),
    primaryKey: reindex(shape.primaryKey),
    computed: computed?.filter(
      ({ name }) => !dropped.includes(name) && !outputs.some(({ column }) => column.name === name),
    ),
  };
}

/** Some targets do not tell letter cases apart, so only the source's own names may differ in nothing else. */
function requireDistinctNames(inputs: Inputs, outputs: Output[], columns: Column[]): void {
  const seen = new Map<string, boolean>();
  columns.forEach((column, at) => {
    const { name } = column;
    const input = outputs[at]?.input;
    const own = input?.name === name && !input.holder;
    if (!own && at < outputs.length && isGenerated({ ...column, id: 0 }))
      throw inputs.refusal(`names a column ${name}, as only generated columns are named.`, 'Choose another name.');
    const earlier = seen.get(name.toLowerCase());
    if (earlier !== undefined && !(earlier && own))
      throw inputs.refusal(`adds ${name}, which the table has.`, 'Rename or drop one of the two.');
    seen.set(name.toLowerCase(), own);
  });
}

function requireStyleFits(inputs: Inputs, style: Style, { key }: TableShape, splitsUpdates: boolean): void {
  if (style === 'mirror') return;
  if (splitsUpdates)
    throw inputs.refusal(`has \`style: ${style}\`, which does not go with \`imageType: ba\`.`, 'Remove one of them.');
  if (style === 'history' && !inputs.shape.fullImages) throw inputs.needsWholeRows('keeps a history of whole rows');
  if (style === 'soft-delete' && key.length === 0)
    throw inputs.refusal(
      'marks deleted rows by their key, and it has none.',
      'Use `style: history`, or give it a key.',
    );
}

function targetOf({ schema, name }: TableShape, written: string): TableShape['target'] {
  const [table, within] = parseTablePattern(written)!
    .map(([part]) => part!.replace(/\{(schema|table)\}/g, (_, word) => (word === 'table' ? name : schema)))
    .reverse();
  return { schema: within, name: table! };
}
