import type { ByteWriter } from '@/server/changes/byte-writer';
import type { Column } from '@/server/changes/table';
import type { CatalogColumn } from '@/server/databases/mysql/catalog';
import { numbersAsDoubles } from '@/server/targets/sql/value-limits';
import { respellNumbers } from './json-numbers';

/** How one column's canonical text becomes text that MySQL reads. */
export interface Field {
  target: CatalogColumn;
  /** Appends a value, escaped to suit both `LOAD DATA` and a quoted literal. */
  write(out: ByteWriter, bytes: Buffer, start: number, end: number): void;
  /** SQL that turns the written text into the value, where the server does not do so itself. */
  decode?: (text: string) => string;
}

const [BACKSLASH, SPACE, PLUS, TRUE, ZERO, ONE] = Buffer.from('\\ +t01');

const ESCAPE_LETTERS = new Uint8Array(256);
for (const [character, letter] of ['\x000', '\tt', '\nn', '\rr', '\\\\', "''"]) {
  ESCAPE_LETTERS[character!.charCodeAt(0)] = letter!.charCodeAt(0);
}

const writeEscaped: Field['write'] = (out, bytes, start, end) => {
  const text = out.reserve(2 * (end - start));
  let to = out.length;
  while (start < end) {
    const byte = bytes[start++]!;
    const letter = ESCAPE_LETTERS[byte]!;
    if (letter === 0) {
      text[to++] = byte;
    } else {
      text[to++] = BACKSLASH!;
      text[to++] = letter;
    }
  }
  out.length = to;
};

const writeBoolean: Field['write'] = (out, bytes, start) => out.uint8(bytes[start] === TRUE ? ONE! : ZERO!);

const writeWithoutZone: Field['write'] = (out, bytes, start, end) =>
  writeEscaped(out, bytes, start, bytes[end - 3] === PLUS ? end - 3 : end);

const writeWithoutPadding: Field['write'] = (out, bytes, start, end) => {
  while (end > start && bytes[end - 1] === SPACE) end--;
  writeEscaped(out, bytes, start, end);
};

/** As text, 0 means the year 2000. */
const writeYear: Field['write'] = (out, bytes, start, end) =>
  bytes[start] === ZERO ? void out.text('0000') : writeEscaped(out, bytes, start, end);

/** MySQL reads a float as a double first. That puts one value past the largest float, and rounds another wrongly. */
const MISREAD_FLOATS: Record<string, string> = { '3.4028235e+38': '3.4028234e+38', '7.038531e-26': '7.0385307e-26' };

const writeFloat: Field['write'] = (out, bytes, start, end) => {
  if (end - start < 12) return writeEscaped(out, bytes, start, end);
  const text = bytes.toString('latin1', start, end);
  const spelt = Buffer.from(text.replace(/\d.*/, (digits) => MISREAD_FLOATS[digits] ?? digits));
  writeEscaped(out, spelt, 0, spelt.length);
};

const writeRespeltJson: Field['write'] = (out, bytes, start, end) => {
  if (!numbersAsDoubles.suspects(bytes, start, end)) return writeEscaped(out, bytes, start, end);
  const spelt = Buffer.from(respellNumbers(bytes.toString('utf8', start, end)));
  writeEscaped(out, spelt, 0, spelt.length);
};

export function fieldFor(
  { type: from }: Column,
  target: CatalogColumn,
  { misreadsJson }: { misreadsJson: boolean },
): Field {
  const as = (write: Field['write'], decode?: Field['decode']): Field => ({ target, write, decode });
  switch (target.type.kind) {
    case 'binary':
      return as(
        (out, bytes, start, end) => writeEscaped(out, bytes, start + '\\x'.length, end),
        (text) => `UNHEX(${text})`,
      );
    case 'bits':
      return as(
        from.kind === 'boolean' ? writeBoolean : writeEscaped,
        (text) => `CAST(CONV(${text}, 2, 10) AS UNSIGNED)`,
      );
    case 'integer':
      return as(from.kind === 'boolean' ? writeBoolean : target.dataType === 'year' ? writeYear : writeEscaped);
    case 'json':
      return as(misreadsJson ? writeRespeltJson : writeEscaped);
    case 'timestamp':
      return as(writeWithoutZone);
    default:
      if (target.dataType === 'char') return as(writeWithoutPadding);
      return as(target.dataType === 'float' ? writeFloat : writeEscaped);
  }
}
