import { type Operation, RecordKind } from '@/server/changes/block';
import type { ByteWriter } from '@/server/changes/byte-writer';
import { Tag } from '@/server/changes/row';
import { OWN_TABLE_PREFIX, type TableShape } from '@/server/changes/table';
import { LAST_INDEX } from '@/server/changes/token';
import type { Style } from '@/server/schemas/mapping';
import { writeCell } from './expressions/cells';
import { ACTIONS, type Addition, type Emission, newColumn } from './generated-columns';

export const DELETED_AT = `${OWN_TABLE_PREFIX}deleted_at`;
export const HISTORY = {
  action: `${OWN_TABLE_PREFIX}action`,
  sequence: `${OWN_TABLE_PREFIX}sequence`,
  changedAt: `${OWN_TABLE_PREFIX}changed_at`,
};

const MOMENT = { kind: 'timestamp', precision: 6, zone: true } as const;
/** As a publisher marks the insert that shares its change with a delete. */
const SECOND_PART = 2;

/** The kind of record that tells the target of each action. */
export function recordKindOf(style: Style, action: Operation): Operation {
  if (style === 'history') return RecordKind.Insert;
  return style === 'soft-delete' && action === RecordKind.Delete ? RecordKind.Update : action;
}

function commitTimeWriter(): (out: ByteWriter, emission: Emission) => void {
  let [serial, text] = [0, ''];
  return (out, { origin }) => {
    if (serial !== (serial = origin.serial)) {
      const digits = origin.timestamp.view.toString('latin1');
      text = `${digits.replace(/(....)(..)(..)(..)(..)(..)(.*)/, '$1-$2-$3 $4:$5:$6.$7').replace(/\.?0*$/, '')}+00`;
    }
    writeCell(out, text);
  };
}

/** The columns that a style adds. */
export function styleColumns(style: Style, shape: TableShape): Addition[] {
  const writeTime = commitTimeWriter();
  if (style === 'soft-delete') {
    const write: Addition['write'] = (out, emission) =>
      emission.action === RecordKind.Delete ? writeTime(out, emission) : out.uint8(Tag.Null);
    return [{ column: newColumn(shape, DELETED_AT, MOMENT), write }];
  }
  if (style === 'mirror') return [];
  return [
    {
      column: newColumn(shape, HISTORY.action, { kind: 'text', length: 1 }),
      write: (out, { action, loaded }) => writeCell(out, loaded ? 'L' : ACTIONS[action]),
    },
    {
      column: newColumn(shape, HISTORY.sequence, { kind: 'text', length: 255 }),
      write(out, { origin, loaded, second }) {
        const { index, sequenceHex } = origin;
        // A load's rows come after every change at its position.
        if (loaded || second) origin.moveTo(loaded ? LAST_INDEX : index, second ? SECOND_PART : 0);
        out.uint8(Tag.Value);
        out.uint32(sequenceHex.length);
        out.copy(sequenceHex.bytes, 0, sequenceHex.length);
      },
    },
    { column: newColumn(shape, HISTORY.changedAt, MOMENT), write: writeTime },
  ];
}

export function styledShape(style: Style, shape: TableShape): TableShape {
  if (style === 'mirror') return shape;
  // A second unique key would stay taken by a deleted row.
  if (style === 'soft-delete') return { ...shape, primaryKey: shape.key, upserts: true };
  const columns = shape.columns.map((column) => ({ ...column, nullable: true }));
  return { ...shape, columns, key: [], primaryKey: [], computed: undefined };
}
