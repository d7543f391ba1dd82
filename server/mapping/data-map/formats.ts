import type { ColumnType } from '@/server/changes/column-type';
import type { RecordLayoutConfig } from '@/server/schemas/data-map';
import type { CodePage } from './code-page';
import { editedWriter } from './edited';
import { type Entry, USAGE_WORDS } from './entries';
import { BadCopybook } from './faults';
import {
  binaryDigits,
  binaryWriter,
  type FieldWriter,
  hexFloatWriter,
  ieeeWriter,
  overpunchTable,
  packedWriter,
  zonedWriter,
} from './numbers';
import { type NumberPicture, parsePicture } from './picture';
import { bytesWriter, nationalWriter, textWriters } from './text';

/** How one elementary item is stored. */
export interface Format {
  size: number;
  type: ColumnType;
  /** Such as `PIC S9(5)V99 COMP-3`. */
  declared: string;
  /** What SYNCHRONIZED makes its offset a multiple of. */
  boundary?: number;
  write: FieldWriter;
  /** In place of `write`, for a field that shares its bytes with others. */
  writeRedefined?: FieldWriter;
}

type Storage = Omit<Format, 'declared'>;

function decimalType(digits: number, scale: number): ColumnType {
  if (scale > 0) return { kind: 'decimal', precision: Math.max(digits, scale), scale };
  const whole = digits - scale;
  if (whole > 18) return { kind: 'decimal', precision: whole, scale: 0 };
  return { kind: 'integer', bits: whole <= 4 ? 16 : whole <= 9 ? 32 : 64 };
}

/** Typed by what its bytes can hold, since programs do store values beyond the picture. */
function binary(picture: NumberPicture, size: number, littleEndian: boolean): Storage {
  const { scale, signed } = picture;
  const type: ColumnType =
    scale === 0 && size === 8
      ? { kind: 'integer', bits: 64, ...(!signed && { unsigned: true }) }
      : scale === 0 && size < 8
        ? { kind: 'integer', bits: size + Number(!signed) <= 2 ? 16 : size + Number(!signed) <= 4 ? 32 : 64 }
        : decimalType(binaryDigits(size, signed), scale);
  return { size, type, boundary: Math.min(size, 4), write: binaryWriter(picture, size, littleEndian) };
}

const fewestBytes = (digits: number, signed: boolean) => Math.ceil((digits * Math.log2(10) + Number(signed)) / 8);
const wordBytes = (digits: number) =>
  digits <= 4 ? 2 : digits <= 9 ? 4 : digits <= 18 ? 8 : fewestBytes(digits, true);
const rawBytes = (size: number): Storage => ({
  size,
  type: { kind: 'binary', length: size },
  write: bytesWriter(size),
});

/** Gives each elementary item its format. The entry already has what it inherits from its groups. */
export function formatter(
  config: RecordLayoutConfig,
  page: CodePage,
): (entry: Entry, groupSign: Entry['sign']) => Format {
  const overpunch = overpunchTable(page, config.asciiSigns);
  const textWriter = textWriters(page);
  const littleEndian = config.byteOrder === 'little';

  function float(size: number): Storage {
    const ieee = config.float === 'ieee';
    const type = { kind: 'float', bits: ieee && size === 4 ? 32 : 64 } as const;
    return { size, type, boundary: size, write: ieee ? ieeeWriter(size, littleEndian) : hexFloatWriter(size) };
  }

  function display(picture: NumberPicture, sign: Entry['sign'], blankWhenZero?: boolean): Storage {
    const { digits, scale, edited } = picture;
    const type = decimalType(digits, scale);
    const size = edited?.length ?? digits + Number(sign?.separate ?? false);
    const write = edited ? editedWriter(picture, page, overpunch) : zonedWriter(picture, sign, page, overpunch);
    if (!blankWhenZero) return { size, type, write };
    const [blanks, zero] = [Buffer.alloc(size, page.blank), (0).toFixed(Math.max(scale, 0))];
    return {
      size,
      type,
      write: (out, bytes, start) =>
        write(out, bytes, start) || (blanks.compare(bytes, start, start + size) === 0 && out.text(zero) > 0),
    };
  }

  function storageOf(entry: Entry, groupSign: Entry['sign']): Storage | undefined {
    const { usage = 'display' } = entry;
    if (entry.picture === undefined) {
      if (usage === 'single' || usage === 'double') return float(usage === 'single' ? 4 : 8);
      if (usage === 'pointer') return { ...rawBytes(4), boundary: 4 };
      throw new BadCopybook(entry.line, `${entry.name ?? 'FILLER'} has neither a picture nor fields under it`);
    }
    const picture = parsePicture(entry.picture, entry.line);
    if (picture.kind !== 'number') {
      const { kind, length } = picture;
      const type = { kind: 'text', length } as const;
      if (kind === 'text' && usage === 'display')
        return { size: length, type, write: textWriter(length, false), writeRedefined: textWriter(length, true) };
      if (kind === 'text' && (usage === 'compact' || usage === 'native') && length <= 8)
        return binary(
          { kind: 'number', digits: 0, scale: 0, signed: false },
          length,
          usage === 'native' && littleEndian,
        );
      if (kind === 'text' || !['display', 'national', 'dbcs'].includes(usage)) return undefined;
      if (kind === 'dbcs' || usage === 'dbcs') return rawBytes(2 * length);
      return { size: 2 * length, type, write: nationalWriter(2 * length) };
    }
    const { digits, scale, signed, edited } = picture;
    if (edited && entry.sign) return undefined;
    if (usage === 'display')
      return display(picture, entry.sign ?? (signed ? groupSign : undefined), entry.blankWhenZero);
    if (edited) return undefined;
    if (usage === 'binary' || usage === 'native')
      return binary(picture, wordBytes(digits), usage === 'native' && littleEndian);
    if (usage === 'compact') return binary(picture, fewestBytes(digits, signed), false);
    if (usage !== 'packed' && usage !== 'signless') return undefined;
    const hasSign = usage === 'packed' || signed;
    const size = Math.ceil((digits + Number(hasSign)) / 2);
    return { size, type: decimalType(digits, scale), write: packedWriter(picture, size, hasSign) };
  }

  return (entry, groupSign) => {
    const { picture, usage = 'display' } = entry;
    const declared = [picture && `PIC ${picture}`, usage !== 'display' && USAGE_WORDS[usage][0]]
      .filter(Boolean)
      .join(' ');
    const storage = storageOf(entry, groupSign);
    if (storage) return { ...storage, declared };
    throw new BadCopybook(
      entry.line,
      `${entry.name ?? 'FILLER'} is ${declared}, with clauses that cannot be read together`,
    );
  };
}
